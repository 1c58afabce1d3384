"""The last check finds faults that the conversion brought in, and leaves the author's own alone."""

import ast
from pathlib import Path

import pytest

from migrator import last_check
from migrator.project.module import Module


def module(text):
    return Module(Path("main.py"), text, ast.parse(text))


def faults(before, after):
    return [fault for _, fault in last_check.faults_in_code(module(before), module(after), after, set())]


@pytest.mark.parametrize("body", ["cost += 1", "cost = cost * 2", "print(cost)\n    def cost(): pass"])
def test_variable_read_before_it_is_set(body):
    text = f"def f():\n    {body}\n"
    assert faults("", text) == ["`cost` would be read before it is set"]
    assert faults(text, text) == []


@pytest.mark.parametrize(
    "body",
    [
        "for i in x:\n        if i: print(cost)\n        cost = i",
        "def g(): return cost\n    cost = 1",
        "global cost\n    cost = 1\n    cost += 1",
        "print((cost := 1), cost)",
    ],
)
def test_variable_that_may_be_set(body):
    assert faults("", f"def f(x):\n    {body}\n") == []


def test_variable_that_hides_a_piece():
    after = module("def f(x, dropout):\n    return dropout(dense(x, 1), dropout)\n")
    assert list(last_check.hidden_pieces(after, {"dense", "dropout"})) == [
        (1, "`dropout` would hide the support function of that name")
    ]


def test_returned_variable_whose_statement_has_moved():
    before = "def f():\n    scale = g()\n    return 1, scale\ndef g(): pass\n_, scale = f()\n"
    assert faults(before, before) == []
    assert faults(before, before.replace("    scale = g()\n", "")) == ["`scale` would mean the global of that name"]


def test_returned_name_that_nothing_in_its_function_sets():
    before = "def f():\n    kept = g()\n    return kept['size']\ndef g(): pass\nsize = f()\n"
    assert faults(before, before.replace("return kept['size']", "size = kept['size']\n    return size")) == []
    assert faults(before, before.replace("kept['size']", "size")) == ["`size` would mean the global of that name"]
