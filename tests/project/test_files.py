"""Which files are read, and that any file comes back in its own conventions."""

import os

import pytest
from samples import SESSION, TWO_MODULES, codes, fix, reported

from migrator import api
from migrator.project.source import read_script

FORMS = {
    "crlf": lambda text: text.replace("\n", "\r\n").encode(),
    "cr": lambda text: text.replace("\n", "\r").encode(),
    "bom": lambda text: text.encode("utf-8-sig"),
    "no final newline": lambda text: text.rstrip("\n").encode(),
    "latin-1": lambda text: f"# coding: latin-1\n{text}".encode("latin-1"),
    "form feed": lambda text: f"# a\x0cb\u2028c\n{text}".encode(),
}


@pytest.mark.parametrize("form", FORMS.values(), ids=FORMS)
def test_conventions_survive(workspace, form):
    workspace.write({"plain.py": SESSION, "données.py": form(SESSION)})
    assert len(fix().changes) == 2
    assert workspace.read("données.py") == form(workspace.read("plain.py").decode())


def test_unchanged_lines_keep_mixed_line_ends(tmp_path):
    source = read_script(tmp_path, b"a\r\nb\nc\r\nd\r\ne\n")
    assert source.render("new\na\nb\nC\nd\ne\n") == b"new\r\na\r\nb\nC\r\nd\r\ne\n"


def test_run_bit_and_links_survive_and_loops_end(workspace):
    workspace.write({"real/main.py": SESSION})
    os.chmod("real/main.py", 0o755)
    for target, name in (("real/main.py", "link.py"), ("..", "real/up"), ("loop.py", "loop.py")):
        os.symlink(target, name)
    assert [change.path.name for change in fix().changes] == ["main.py"]
    assert os.path.islink("link.py")
    assert os.stat("real/main.py").st_mode & 0o777 == 0o755


def test_a_module_imported_through_a_link_belongs_to_the_program(workspace):
    workspace.write({"shared/net.py": TWO_MODULES["network.py"], "train.py": TWO_MODULES["train.py"]})
    os.symlink("shared/net.py", "network.py")
    assert fix("shared").changes == []


def test_ignored_files_and_environments_are_skipped_unless_named(workspace):
    names = ["kept.py", "build/built.py", "sub/gen_a.py", "sub/gen_keep.py", "env/lib/installed.py"]
    workspace.write(dict.fromkeys(names, SESSION))
    workspace.write({".gitignore": "build/\ngen_*\n", "sub/.gitignore": "!gen_keep.py\n", "env/pyvenv.cfg": ""})
    assert reported() == {"kept.py", "gen_keep.py"}
    assert reported("sub") == {"gen_keep.py"}
    assert reported("build", "sub/gen_a.py") == {"built.py", "gen_a.py"}
    assert reported(respect_gitignore=False, exclude=("sub",)) == {"kept.py", "built.py"}


@pytest.mark.parametrize(
    ("content", "code"),
    [
        (b"def f(:\n", "MG901"),
        (b"x = '\xe9'\n", "MG901"),
        (b"x = 1\0\n", "MG901"),
        (b"x = 1\n" * 5_000_000, "MG902"),
        (b"x = " + b"(" * 3000 + b")" * 3000, "MG902"),
        (b"x = " + b"+".join([b"a"] * 30_000), "MG902"),
        (b"x = " + b"-" * 30_000 + b"a", "MG902"),
        (b"x = a" + b".b()" * 400_000, "MG902"),
    ],
    ids=["syntax", "encoding", "nul", "size", "brackets", "sum", "signs", "chain"],
)
def test_a_bad_file_is_named_and_the_others_are_processed(workspace, content, code):
    workspace.write({"bad.py": b"import tensorflow as tf\n" + content, "good.py": SESSION})
    result = api.fix(".")
    assert [(error.path.name, error.code) for error in result.errors] == [("bad.py", code)]
    assert [change.path.name for change in result.changes] == ["good.py"]


def test_a_file_without_tensorflow_is_parsed_only_if_named(workspace):
    workspace.write({"bad.py": "def f(:\n"})
    assert (codes(), codes("bad.py")) == (set(), {"MG901"})
