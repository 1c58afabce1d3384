"""The generated tf2_support.py."""

import ast
import builtins
import collections
import re
import subprocess
import sys
from pathlib import Path

import pytest

from migrator import bundle
from migrator.bundle import ForeignSupportFile, piece_names, support_text


def defined_in(text):
    nodes = ast.parse(text).body
    targets = [node.targets[0].id for node in nodes if isinstance(node, ast.Assign)]
    return targets + [node.name for node in nodes if isinstance(node, ast.FunctionDef | ast.ClassDef)]


def test_only_what_is_needed_is_written():
    text = support_text(["xw_plus_b"], None)
    assert defined_in(text) == ["xw_plus_b"]
    assert re.findall("^(?:import|from) .*", text, re.MULTILINE) == [
        "from typing import Any",
        "import tensorflow as tf",
    ]


def test_a_second_program_extends_the_file():
    first = support_text(["div"], None)
    assert support_text(["div"], first) == first
    assert support_text(["where"], first.replace("\n", "\r\n")) == support_text(["div", "where"], None)


@pytest.mark.parametrize("edit", [lambda text: text + "x = 1\n", lambda text: "x = 1\n", lambda text: ""])
def test_a_file_of_the_users_is_never_replaced(edit):
    with pytest.raises(ForeignSupportFile):
        support_text(["where"], edit(support_text(["div"], None)))


def test_names_are_unique_across_the_pieces():
    sources = [path.read_text() for path in (Path(bundle.__file__).parent / "support").glob("*.py")]
    counts = collections.Counter(name for source in sources for name in defined_in(source))
    assert [name for name, count in counts.items() if count > 1 or hasattr(builtins, name)] == []
    assert {name for name in counts if not name.startswith("_")} == piece_names()


def test_each_piece_comes_with_everything_it_uses(tmp_path):
    pytest.importorskip("ruff")
    for piece in piece_names():
        (tmp_path / f"with_{piece}.py").write_text(support_text([piece], None))
    command = [sys.executable, "-m", "ruff", "check", "--isolated", "--target-version=py310", "--select=F,I,E9", "."]
    check = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert check.returncode == 0, check.stdout


def test_the_pieces_are_native():
    forbidden = r"compat\.v1|tensorflow\.(python|contrib)|sess\.run\(|tf\.Graph\(|tf_keras|tf_slim|\bmigrator\."
    raw_ops = r"raw_ops\.\w*(Placeholder|Queue|Reader)"
    assert re.search(f"{forbidden}|{raw_ops}", support_text(piece_names(), None)) is None


def test_tensorflow_is_not_imported():
    code = "import sys; from migrator import bundle, tfapi; bundle.support_text([tfapi.lookup('div').piece], None)"
    assert subprocess.run([sys.executable, "-c", f"{code}; sys.exit('tensorflow' in sys.modules)"]).returncode == 0
