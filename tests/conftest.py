import os
import subprocess
import sys
from pathlib import Path
from textwrap import dedent

import pytest

from migrator.verify.runner import Runner


class Workspace:
    """A project folder that is also the working folder."""

    def __init__(self, root):
        self.root = root

    def write(self, files):
        for name, content in files.items():
            path = self.root / name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content if isinstance(content, bytes) else dedent(content).lstrip("\n").encode())

    def read(self, name):
        return (self.root / name).read_bytes()

    def snapshot(self):
        return {path: path.read_bytes() for path in self.root.rglob("*") if path.is_file()}

    def migrator(self, *args, **environment):
        command = [sys.executable, "-m", "migrator", *map(str, args)]
        done = subprocess.run(command, capture_output=True, env=os.environ | environment, timeout=300)
        done.stdout, done.stderr = (output.decode(errors="replace") for output in (done.stdout, done.stderr))
        assert "Traceback" not in done.stderr
        return done


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    root = tmp_path.resolve() / "project"
    (root / ".git").mkdir(parents=True)
    monkeypatch.chdir(root)
    return Workspace(root)


@pytest.fixture(scope="session")
def tf2():
    """Runs scripts on TensorFlow 2, each in a fork of one import."""
    with Runner(sys.executable) as runner:
        yield runner


@pytest.fixture(scope="session")
def tf1_python():
    if "MIGRATOR_TF1_PYTHON" not in os.environ:
        pytest.skip("needs TensorFlow 1.15: set MIGRATOR_TF1_PYTHON to what scripts/make-tf1 prints")
    return Path(os.environ["MIGRATOR_TF1_PYTHON"])


@pytest.fixture(scope="session")
def tf1(tf1_python):
    with Runner(tf1_python) as runner:
        yield runner
