"""Counts the TensorFlow 1 programs in a folder of checkouts, those that `fix` converts, and why it declines the rest.

Nothing is written or run.
"""

import argparse
import re
from collections import Counter
from pathlib import Path

from migrator import api
from migrator.report.summary import rank_blockers
from migrator.report.words import printable, where


def share(programs):
    converted = sum(program.status is api.Status.NATIVE for program in programs)
    return f"{converted} of {len(programs)} ({converted / max(1, len(programs)):.0%})"


def ranked_messages(programs, code):
    """The messages of one code, with their numbers masked, by the programs that each holds up."""
    per_program = (
        {re.sub(r"\b\d+\b", "N", blocker.message) for blocker in program.blockers if blocker.code == code}
        for program in programs
    )
    return Counter(message for messages in per_program for message in sorted(messages))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", default="", metavar="TEXT", help="just the checkouts with this in their names")
    parser.add_argument("--messages", type=int, default=5, metavar="N", help="messages to show for each reason")
    parser.add_argument("--blockers", action="store_true", help="list each blocker's place and message")
    args = parser.parse_args()

    programs, python2, errors = [], [], []
    print(f"{'checkout':56}{'found':>6}{'converted':>10}{'declined':>9}{'Python 2':>9}")
    for checkout in sorted(path for path in args.folder.iterdir() if path.is_dir() and args.only in path.name):
        result = api.check(checkout)
        found = [program for program in result.programs if not program.python2]
        old = [program for program in result.programs if program.python2]
        converted = len(result.having(api.Status.NATIVE))
        print(f"{printable(checkout.name):56}{len(found):6}{converted:10}{len(found) - converted:9}{len(old):9}")
        programs += found
        python2 += old
        errors += result.errors

    notebooks = [program for program in programs if any(path.suffix == ".ipynb" for path in program.entries)]
    scripts = [program for program in programs if program not in notebooks]
    print(f"\nConverted: {share(programs)} Python 3 programs; scripts {share(scripts)}, notebooks {share(notebooks)}")
    print(f"Apart: {len(python2)} Python 2 programs; errors: {dict(Counter(error.code for error in errors))}")
    print("\nReasons, by the programs that each holds up:")
    for code, number in rank_blockers(programs):
        print(f"{number:5}  {code}  {api.rule(code).title}")
        for message, times in ranked_messages(programs, code).most_common(args.messages):
            print(f"{times:12}  {printable(message)}")
    if args.blockers:
        print()
        blockers = [blocker for program in programs for blocker in program.blockers]
        for each in dict.fromkeys([*blockers, *errors]):
            print(printable(f"{where(each)}: {each.code} {each.message} | {each.source.strip()[:120]}"))
        for program in python2:
            print(printable(f"{program.entries[0]}: Python 2"))


if __name__ == "__main__":
    main()
