import ast
import json

import pytest
from samples import codes, fix, notebook

from migrator import api
from migrator.project.notebook import read_notebook

CELLS = (
    "md:# Résumé",
    "%matplotlib inline\nimport tensorflow as tf\nfiles = !ls \\\n  -l\nif files:\n    !echo yes\ntf.add?",
    "%%bash\necho $((1 + 2))",
    "total = tf.add(1.5, 2.0) * (7\n% 3)",
    "%%time\n# é\nwith tf.Session() as sess:\n    print(sess.run(total))",
)


def test_findings_name_cell_and_line(workspace):
    workspace.write({"n.ipynb": notebook(*CELLS)})
    first = api.check(".").diagnostics[0]
    assert (first.cell, first.line, first.source) == (5, 3, "with tf.Session() as sess:")
    assert workspace.migrator("check", "--output-format=concise").stdout.startswith("n.ipynb:cell 5:3:")


def test_fix_keeps_everything_but_the_code(workspace):
    workspace.write({"n.ipynb": notebook(*CELLS)})
    assert len(fix().changes) == 1
    cells = ["".join(cell["source"]) for cell in json.loads(workspace.read("n.ipynb"))["cells"]]
    assert workspace.read("n.ipynb") == notebook(CELLS[0], *cells[1:])
    assert cells[1:3] == list(CELLS[1:3])
    assert cells[4].startswith("%%time\n")
    assert "Session" not in cells[4]
    assert codes() == set()


@pytest.mark.parametrize("layout", [{}, {"indent": 2, "ensure_ascii": True}, {"indent": None, "separators": ",:"}])
def test_a_changed_cell_follows_the_files_layout(tmp_path, layout):
    source = read_notebook(tmp_path, notebook(*CELLS, **layout))
    ast.parse(source.text)
    changed = [cell.replace("total", "result").replace("import", "x = 1\nimport") for cell in CELLS]
    text = source.text.replace("total", "result").replace("import", "x = 1\nimport")
    assert source.render(text) == notebook(*changed, **layout)


def test_the_version_magic_and_a_late_future_import(workspace):
    cells = ("%tensorflow_version 1.x", *CELLS, "from __future__ import division")
    workspace.write({"n.ipynb": notebook(*cells)})
    fix()
    assert json.loads(workspace.read("n.ipynb"))["cells"][0]["source"] == ["%tensorflow_version 2.x"]


def test_a_cell_may_declare_a_global_that_an_earlier_cell_set(workspace):
    workspace.write({"n.ipynb": notebook("count = 0", *CELLS, "global count\ncount += 1")})
    assert len(fix().changes) == 1
    assert codes() == set()


def test_a_magic_stays_when_the_line_below_it_goes_or_moves(workspace):
    graph = "import tensorflow as tf\nx = tf.placeholder(tf.float32)\n%matplotlib inline\ny = x * 2"
    workspace.write({"n.ipynb": notebook(graph, "%%time\nsess = tf.Session()\nprint(sess.run(y, {x: 1}))")})
    assert fix().changes
    first, second = ("".join(cell["source"]) for cell in json.loads(workspace.read("n.ipynb"))["cells"])
    assert "%matplotlib inline" in first.splitlines()
    assert second.startswith("%%time\n")


def test_code_inside_a_magic_holds_the_notebook_back(workspace):
    workspace.write({"n.ipynb": notebook(*CELLS, "%time sess.run(total)")})
    assert "MG295" in codes()
    assert fix().changes == []


@pytest.mark.parametrize("content", [b"", b"[]", b'{"cells": [1]}', b'{"cells": [{"cell_type": "code", "source": 3}]}'])
def test_what_is_not_a_notebook_is_an_error(workspace, content):
    workspace.write({"n.ipynb": content})
    assert codes() == {"MG901"}
