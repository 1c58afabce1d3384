"""Roundabout code that edits leave behind."""

import ast
from pathlib import Path

import pytest

from migrator.edits.dead_code import tidy_new_functions
from migrator.edits.editor import Editor
from migrator.edits.plain_forms import invert_emptied_branches
from migrator.project.module import Module


def tidied(tidy, text, before=""):
    editor = Editor(Module(Path("main.py"), text, ast.parse(text)))
    tidy(editor, Module(Path("main.py"), before, ast.parse(before)))
    editor.seal()
    return editor.result()


@pytest.mark.parametrize(
    ("test", "opposite"),
    [
        ("fresh", "not fresh"),
        ("not args.resume", "args.resume"),
        ("path is None", "path is not None"),
        ("mode == 'new'", "mode != 'new'"),
        ("loss < best", "not (loss < best)"),
        ("a or b", "not (a or b)"),
    ],
)
def test_an_emptied_branch_gives_way_to_its_else(test, opposite):
    emptied = f"if {test}:\n    pass\nelse:\n    restore()\n"
    assert tidied(invert_emptied_branches, emptied) == f"if {opposite}:\n    restore()\n"
    assert tidied(invert_emptied_branches, emptied, before=emptied) == emptied


def test_an_inverted_test_is_set_apart_from_its_keyword():
    emptied = "if(a) and (b):\n    pass\nelse:\n    restore()\n"
    assert tidied(invert_emptied_branches, emptied) == "if not ((a) and (b)):\n    restore()\n"


@pytest.mark.parametrize(
    "text",
    [
        "if fresh:\n    # Start afresh.\n    pass\nelse:\n    restore()\n",
        "if fresh:  # The default.\n    pass\nelse:\n    restore()\n",
        "if fresh:\n    pass\nelif warm:\n    restore()\n",
        "if fresh:\n    pass\nelse: restore()\n",
    ],
)
def test_branches_with_comments_or_other_clauses_stay(text):
    assert tidied(invert_emptied_branches, text) == text


def test_a_result_is_returned_from_inside_its_scopes():
    start = "def compute(x):\n    with a():\n        with b():\n"
    tidy = tidied(tidy_new_functions, start + "            y = f(x)  # Why.\n    return y\n")
    assert tidy == start + "            return f(x)  # Why.\n"


@pytest.mark.parametrize(
    "body",
    [
        "    global y\n    with a():\n        y = f(x)\n",
        "    later(lambda: y)\n    with a():\n        y = f(x)\n",
        "    y = 0\n    with suppress(KeyError):\n        y = f(x)\n",
        "    with a():\n        y = f(x)\n    # Why.\n",
    ],
)
def test_a_name_that_serves_more_than_the_return_stays(body):
    text = f"def compute(x):\n{body}    return y\n"
    assert tidied(tidy_new_functions, text) == text


def test_a_comprehension_that_only_acts_becomes_a_loop():
    tidy = tidied(tidy_new_functions, "def copy_step():\n    [t.assign(e) for t, e in pairs]\n")
    assert tidy == "def copy_step():\n    for t, e in pairs:\n        t.assign(e)\n"


def test_a_comprehension_whose_variable_would_hide_another_stays():
    text = "def copy_step(e):\n    [t.assign(e) for t, e in pairs]\n    return e\n"
    assert tidied(tidy_new_functions, text) == text
