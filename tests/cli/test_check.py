import json
import os
import re
import subprocess
import sys

import pytest
from samples import BLOCKED, NATIVE, SESSION, codes, fix

import migrator

SHUFFLE = "import tensorflow as tf\nds = tf.data.Dataset.range(3).shuffle(0)"


@pytest.mark.parametrize(("content", "status"), [(NATIVE, 0), (SESSION, 1), (SESSION + "def f(:", 2)])
def test_exit_status(workspace, content, status):
    workspace.write({"main.py": content})
    assert workspace.migrator("check").returncode == status


@pytest.mark.parametrize(
    ("args", "named"),
    [
        (["check", "absent.py"], "absent.py"),
        (["check", "--select", "XY1"], "XY1"),
        (["check", "--baseline", "absent.json"], "absent.json"),
        (["check", "--output-format", "xml"], "xml"),
        (["explain", "MG000"], "MG000"),
    ],
)
def test_usage_errors_name_the_cause(workspace, args, named):
    done = workspace.migrator(*args)
    assert (done.returncode, named in done.stderr) == (2, True)


def test_full_output_has_a_frame_advice_and_a_plan(workspace):
    workspace.write({"a.py": SESSION, "b.py": BLOCKED, "c.py": BLOCKED, "d.py": SHUFFLE})
    out = workspace.migrator("check").stdout
    assert "2 | ds = tf.data.Dataset.range(3).shuffle(0)\n  | " + " " * 38 + "^\n  = help: " in out
    assert re.search(r"^a\.py:5:\d+: MG101 \[\*\]", out, re.MULTILINE)
    assert not re.search(r"^b\.py.*\[\*\]", out, re.MULTILINE)
    assert "3 TensorFlow 1 programs; `fix` converts 1" in out
    assert re.search(r"holds up:\n +2  MG202", out)


def test_formats(workspace):
    workspace.write({"a b.py": SHUFFLE})

    def output(name, *more):
        return workspace.migrator("check", "--output-format", name, *more).stdout

    assert output("concise") == "a b.py:2:39: MG303 `shuffle` fails with a buffer of 0\n"
    (record,) = json.loads(output("json"))
    assert (record["code"], record["location"], record["fixable"]) == ("MG303", {"row": 2, "column": 39}, False)
    (run,) = json.loads(output("sarif"))["runs"]
    assert [rule["id"] for rule in run["tool"]["driver"]["rules"]] == ["MG303"]
    assert run["results"][0]["locations"][0]["physicalLocation"]["artifactLocation"] == {"uri": "a%20b.py"}
    assert output("github").startswith("::error title=migrator (MG303),file=a b.py,line=2,endLine=2,col=39,")
    assert output("concise", "--statistics").split()[:2] == ["1", "MG303"]


def test_the_users_text_stays_text(workspace):
    workspace.write({"[red]\x1b[2J,\n::error::.py": SHUFFLE + "  # [/bold] \x1b]0;title\x07"})
    full, github = (workspace.migrator("check", "--output-format", name).stdout for name in ("full", "github"))
    assert "\x1b" not in full + github
    assert "[/bold] \\x1b]0;title\\x07" in full
    assert github.count("\n") == 1
    assert "%2C%0A%3A%3Aerror" in github


def test_colour_and_the_c_locale(workspace):
    workspace.write({"é.py": SESSION})
    assert "\x1b[" in workspace.migrator("check", FORCE_COLOR="1", NO_COLOR="").stdout
    assert "\x1b[" not in workspace.migrator("check", FORCE_COLOR="1", NO_COLOR="1").stdout
    done = workspace.migrator("check", LC_ALL="C", PYTHONUTF8="0", PYTHONCOERCECLOCALE="0")
    assert (done.returncode, "MG101" in done.stdout) == (1, True)


@pytest.mark.parametrize(("command", "status"), [("check", 1), ("fix", 0)])
def test_a_closed_pipe_is_quiet(workspace, command, status):
    workspace.write({"main.py": SESSION})
    reader, writer = os.pipe()
    os.close(reader)
    done = subprocess.run([sys.executable, "-m", "migrator", command], stdout=writer, stderr=subprocess.PIPE)
    os.close(writer)
    assert (done.returncode, b"Error" in done.stderr) == (status, False)


def test_neither_tensorflow_nor_the_users_code_is_run(workspace):
    workspace.write({"main.py": SESSION + "open('ran', 'w')\n"})
    done = workspace.migrator("fix", PYTHONPROFILEIMPORTTIME="1")
    assert not re.search(r"\| +(tensorflow|numpy)$", done.stderr, re.MULTILINE)
    assert not os.path.exists("ran")


@pytest.mark.parametrize(
    ("comment", "reported"),
    [
        ("  # noqa", False),
        ("  # noqa: E501, MG303", False),
        ("\n# migrator: noqa: MG303", False),
        ("\n# migrator: noqa", False),
        ("  # noqa: MG101", True),
        ("; s = '# noqa'", True),
        ("\n# noqa", True),
    ],
)
def test_suppression(workspace, comment, reported):
    workspace.write({"main.py": SHUFFLE + comment})
    assert bool(codes()) == reported


def test_a_program_that_is_wholly_silenced_is_not_converted(workspace):
    workspace.write({"main.py": "# migrator: noqa: MG1\n" + SESSION})
    assert (fix().programs, fix().changes) == ((), [])


def test_the_longer_selector_wins(workspace):
    workspace.write({"a.py": SESSION, "b.py": SHUFFLE})
    assert codes(select=("MG3",)) == codes(select=("ALL", "MG303"), ignore=("MG",)) == {"MG303"}
    assert codes(per_file_ignores={"a.*": ("MG1",)}) == {"MG303"}


def test_configuration_and_options_combine(workspace, monkeypatch):
    table = '[tool.migrator]\nignore = ["MG1"]\nexclude = ["/sub/old"]\noutput-format = "concise"\n'
    workspace.write({"pyproject.toml": table, "sub/a.py": SESSION, "sub/old/b.py": SHUFFLE, "sub/new/c.py": SHUFFLE})
    monkeypatch.chdir("sub")

    def files(*args):
        return {line.partition(":")[0] for line in workspace.migrator("check", *args).stdout.splitlines()}

    assert files() == {"new/c.py"}
    assert files("--select", "MG1,MG3", "--exclude", "new/c.py") == {"a.py"}


@pytest.mark.parametrize(
    ("line", "named"), [("selct = []", "`selct`"), ("ignore = 'MG1'", "`ignore`"), ("[", "line 2")]
)
def test_bad_configuration_is_named(workspace, line, named):
    workspace.write({"pyproject.toml": f"[tool.migrator]\n{line}\n"})
    done = workspace.migrator("check")
    assert (done.returncode, named in done.stderr) == (2, True)


def test_a_baseline_survives_moved_lines_and_reports_new_ones(workspace):
    workspace.write({"main.py": SHUFFLE, "pyproject.toml": '[tool.migrator]\nbaseline = "known.json"\n'})
    assert workspace.migrator("check", "--write-baseline").returncode == 0
    moved = SHUFFLE.replace("\nds", "\n\nif True:\n    ds")
    workspace.write({"main.py": moved})
    assert workspace.migrator("check").returncode == 0
    workspace.write({"main.py": f"{moved}\n{SHUFFLE}"})
    assert workspace.migrator("check").stdout.count("MG303") == 1
    workspace.write({"known.json": '{"version": 99}'})
    assert "version 99" in workspace.migrator("check").stderr


def test_version_rules_and_explain(workspace):
    assert workspace.migrator("--version").stdout == f"migrator {migrator.__version__}\n"
    assert "MG401  advice" in workspace.migrator("rules").stdout
    assert "## After" in workspace.migrator("explain", "mg303").stdout
