"""Times migrator beside `tf_upgrade_v2 --intree`, on the .py files of a folder of checkouts that the latter can read.

Each command gets a fresh copy of the files and a fresh process. Neither tool keeps a cache.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from pathlib import Path

# Run by the interpreter beside tf_upgrade_v2, which stops at the first file that it can't process.
READABLE = """
import contextlib, io, sys
from tensorflow.tools.compatibility import ast_edits, tf_upgrade_v2
for name in sys.stdin.read().splitlines():
    try:
        upgrader = ast_edits.ASTCodeUpgrader(tf_upgrade_v2.TFAPIChangeSpec())
        with open(name) as file, contextlib.redirect_stdout(io.StringIO()):
            processed = upgrader.process_opened_file(name, file, name, io.StringIO())[0]
        if processed:
            print(name)
    except Exception:
        pass
"""


def measure(command, tree, scratch):
    """Seconds, and the peak MiB of the largest process."""
    copy = shutil.copytree(tree, Path(tempfile.mkdtemp(dir=scratch), "tree"))
    start = time.perf_counter()
    process = subprocess.Popen(command, cwd=copy, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    seconds = time.perf_counter() - start
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode not in ((0, 1) if "migrator" in command else (0,)):
        print(f"warning: {' '.join(map(str, command))} exited with {process.returncode}", file=sys.stderr)
    return seconds, usage.ru_maxrss / 1024


def readable_tree(folder, python, tree):
    names = "\n".join(str(path) for path in sorted(folder.rglob("*.py")) if path.is_file())
    listed = subprocess.run([python, "-c", READABLE], input=names, capture_output=True, text=True, check=True)
    for name in listed.stdout.splitlines():
        target = tree / Path(name).relative_to(folder)
        target.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(name, target)
    for checkout in tree.iterdir():
        if checkout.is_dir():
            (checkout / ".git").mkdir()  # Marks each as a project of its own, as it was.
    return sorted(tree.rglob("*.py"))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=lambda name: Path(name).resolve())
    parser.add_argument("--tf2-python", type=Path, default=Path(sys.executable), help="has tf_upgrade_v2 beside it")
    args = parser.parse_args()
    upgrade, migrator = args.tf2_python.absolute().with_name("tf_upgrade_v2"), [sys.executable, "-m", "migrator"]
    with tempfile.TemporaryDirectory() as scratch:
        tree, report = Path(scratch, "files"), ["--reportfile", Path(scratch, "report.txt")]
        files = readable_tree(args.folder, args.tf2_python, tree)
        sessions = sorted((path for path in files if b"tf.Session(" in path.read_bytes()), key=os.path.getsize)
        one = sessions[len(sessions) // 2].relative_to(tree)
        checkouts = sorted(path.name for path in tree.iterdir())
        print(
            f"{len(files)} files, {sum(path.read_bytes().count(10) for path in files):,} lines, {os.cpu_count()} cores"
        )
        print(f"The one file is the median in size of those with a Session: {one}\n")

        whole, _ = measure([upgrade, "--intree", ".", "--inplace", *report], tree, scratch)
        single, _ = measure([upgrade, "--infile", one, "--inplace", *report], tree, scratch)
        print("| Command | Seconds | tf_upgrade_v2 | Ratio | Peak MiB, largest process |\n|---|---|---|---|---|")
        for label, arguments, theirs in (
            ("check", ["check", *checkouts], whole),
            ("fix --write", ["fix", "--write", *checkouts], whole),
            ("check, one file", ["check", one], single),
        ):
            seconds, memory = measure([*migrator, *arguments], tree, scratch)
            print(f"| `{label}` | {seconds:.2f} | {theirs:.2f} | {theirs / seconds:.1f}x | {memory:.0f} |")


if __name__ == "__main__":
    main()
