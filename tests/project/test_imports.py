import ast
from pathlib import Path

import pytest

from migrator.project.config import Settings
from migrator.project.discovery import discover
from migrator.project.groups import find_groups
from migrator.project.imports import Imports
from migrator.project.module import Module

OTHERS = [
    "util.py",
    "app/util.py",
    "pkg/__init__.py",
    "pkg/net.py",
    "lib/far.py",
    "x/twin.py",
    "y/twin.py",
    "z/json.py",
]

CASES = [
    ("import util", ["app/util.py"]),
    ("import os, pkg.net as net", ["pkg/__init__.py", "pkg/net.py"]),
    ("from pkg import (  # both\n    other,\n    net,\n)", ["pkg/__init__.py", "pkg/net.py"]),
    ("def f():\n    from .. import util", ["util.py"]),
    ("from lib \\\n    import far", ["lib/far.py"]),
    ("import far", ["lib/far.py"]),
    ("import twin, json", []),
    ("import sys\nsys.path.append('../y')\nimport twin", ["y/twin.py"]),
    (
        "import sys\nUP = os.path.dirname(__file__) + '/..'\nsys.path.insert(0, os.path.join(UP, 'x'))\nimport twin",
        ["x/twin.py"],
    ),
    ("import importlib\nimportlib.import_module('util')", ["app/util.py"]),
]


@pytest.mark.parametrize(("code", "expected"), CASES)
def test_resolves(code, expected):
    root = Path("/project")
    texts = dict.fromkeys(OTHERS, "") | {"app/main.py": code}
    imports = Imports(root, [Module(root / name, text, ast.parse(text)) for name, text in texts.items()])
    assert imports.imports_of(root / "app/main.py") == {root / name for name in expected}
    assert all(imports.imported_by(root / name) >= {root / "app/main.py"} for name in expected)


@pytest.mark.parametrize(("code", "expected"), CASES)
def test_groups_find_the_same_imports_from_either_end(workspace, code, expected):
    workspace.write(dict.fromkeys(OTHERS, "") | {"app/main.py": f"# tensorflow\n{code}\n"})
    members = {workspace.root / name for name in ["app/main.py", *expected]}
    for start in members:
        (project,) = discover([start], Settings())
        (group,), _ = find_groups(project)
        assert set(group.sources) == members
