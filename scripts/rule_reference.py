"""Writes docs/rules.md from the texts in rules/docs. With --check, fails if that page is out of date."""

import re
import sys
from pathlib import Path

from migrator import catalog

PAGE = Path(__file__).resolve().parent.parent / "docs" / "rules.md"
INTRODUCTION = """# Rules

`scripts/rule_reference.py` makes this page from `rules/docs/`. `migrator explain CODE` prints the same texts.

`fix` converts the *convertible* kinds. A *blocker* keeps it from converting a program. A *pitfall* is a mistake in
code ported by hand. *Advice* is off until selected, with `--extend-select MG4`. An *error* makes the exit status 2.

| Code | Kind | Title |
|---|---|---|
"""


def page():
    rows = [f"| [{rule.code}](#{rule.code.lower()}) | {rule.kind} | {rule.title} |\n" for rule in catalog.rules()]
    bodies = {rule: re.sub(r"(?m)^## (.*)", r"\1:", rule.body) for rule in catalog.rules()}
    sections = [f"\n## {rule.code}\n\n**{rule.title}.** {body}\n" for rule, body in bodies.items()]
    return "".join([INTRODUCTION, *rows, *sections])


if __name__ == "__main__":
    if sys.argv[1:] != ["--check"]:
        PAGE.write_text(page(), encoding="utf-8")
    elif PAGE.read_text(encoding="utf-8") != page():
        sys.exit("docs/rules.md is out of date; run scripts/rule_reference.py")
