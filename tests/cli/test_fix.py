import subprocess
import sys

from samples import BLOCKED, NATIVE, SESSION, notebook


def test_the_diff_is_what_write_does(workspace):
    crlf = SESSION.replace("\n", "\r\n").rstrip().encode()
    workspace.write({"a b.py": SESSION, "sub/crlf.py": crlf, "n.ipynb": notebook(SESSION), "same.py": NATIVE})
    before = workspace.snapshot()
    patch = subprocess.run([sys.executable, "-m", "migrator", "fix"], capture_output=True, check=True).stdout
    assert workspace.snapshot() == before
    assert b"same.py" not in patch
    assert workspace.migrator("fix", "--write").returncode == 0
    assert workspace.snapshot() != before
    assert workspace.migrator("fix").stdout == ""
    subprocess.run(["git", "apply", "--reverse"], input=patch, check=True, capture_output=True)
    assert workspace.snapshot() == before


def test_the_summary_names_the_line_in_the_way(workspace):
    workspace.write({"easy.py": SESSION, "hard.py": BLOCKED})
    done = workspace.migrator("fix", "--write")
    assert done.returncode == 1
    assert "hard.py:3:1: MG202" in done.stdout
    assert done.stdout.endswith("1 program converted, 1 left; 1 file changed.\n")
    assert workspace.read("hard.py").decode() == BLOCKED


def test_a_broken_file_is_named_and_the_rest_is_written(workspace):
    workspace.write({"easy.py": SESSION, "broken.py": "import tensorflow\ndef f(:\n"})
    done = workspace.migrator("fix", "--write")
    assert (done.returncode, "broken.py:2:" in done.stdout) == (2, True)
    assert b"Session" not in workspace.read("easy.py")
