"""Runs scripts under another interpreter, which imports TensorFlow once for all of them."""

import contextlib
import json
import os
import subprocess
import tempfile
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from enum import StrEnum
from pathlib import Path
from typing import Any, Self

from migrator.errors import UsageError

# Loads verify/child as a package by its path, since that interpreter need not have migrator installed.
BOOTSTRAP = """
import importlib.util, sys
sys.path[0] = sys.argv[1] + "/__init__.py"
spec = importlib.util.spec_from_file_location("_migrator", sys.path[0])
sys.modules["_migrator"] = importlib.util.module_from_spec(spec)
importlib.import_module("_migrator.server").serve(int(sys.argv[2]))
"""
ENVIRONMENT = {
    "CUDA_VISIBLE_DEVICES": "",
    "MPLBACKEND": "Agg",
    "PYTHONDONTWRITEBYTECODE": "1",
    "PYTHONHASHSEED": "0",
    "PYTHONIOENCODING": "utf-8",
    "PYTHONUNBUFFERED": "1",
    "TF_CPP_MIN_LOG_LEVEL": "3",
}


class Ending(StrEnum):
    FINISHED = "finished"
    CUT = "cut"  # Stopped on purpose, having printed the lines asked for.
    FAILED = "failed"
    TIMED_OUT = "timed out"
    FLOODED = "printed too much"


@dataclass(frozen=True)
class Run:
    ending: Ending
    stdout: str
    stderr: str

    @property
    def ok(self) -> bool:
        return self.ending in (Ending.FINISHED, Ending.CUT)


class Runner:
    """Use it in a `with` block. The interpreter starts at once, and the first call waits for it."""

    def __init__(self, python: Path | str, environment: Mapping[str, str] | None = None) -> None:
        if not hasattr(os, "fork"):
            raise UsageError("verify needs Linux or macOS; on Windows, use WSL")
        self._python = python
        self._version = ""
        self._folder = tempfile.TemporaryDirectory(prefix="migrator-")
        self._log = Path(self._folder.name, "log")
        replies, descriptor = os.pipe()
        self._replies = os.fdopen(replies)
        try:
            with self._log.open("wb") as log:
                self._process = subprocess.Popen(
                    [python, "-c", BOOTSTRAP, Path(__file__).parent / "child", str(descriptor)],
                    stdin=subprocess.PIPE,
                    stdout=log,
                    stderr=log,
                    pass_fds=[descriptor],
                    env={**_inherited_environment(), **ENVIRONMENT, **(environment or {})},
                    start_new_session=True,  # Ctrl-C reaches only us, and we end it in order.
                )
        except OSError as error:
            self._replies.close()
            self._folder.cleanup()
            raise UsageError(f"{python} can't be run: {error.strerror}") from error
        finally:
            os.close(descriptor)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        assert self._process.stdin
        with contextlib.suppress(BrokenPipeError):
            self._process.stdin.close()  # Its signal to kill the job in hand and leave.
        if not self._version:
            self._process.kill()
        self._process.wait()
        self._replies.close()
        self._folder.cleanup()

    @property
    def version(self) -> str:
        """The interpreter's TensorFlow version."""
        self._version = self._version or self._reply()["version"]
        return self._version

    def run(
        self,
        entry: Path | str,
        cwd: Path,
        args: Sequence[str] = (),
        *,
        seconds: float,
        pin: bool = True,
        lines: int | None = None,
        links: Path | None = None,
    ) -> Run:
        """Run a script. `lines` stops it early; symbolic links under `links` are replaced, not written through."""
        return self._do(cwd, seconds, lines, entry=str(entry), args=args, pin=pin, links=links and str(links))

    def compare_files(
        self, original: Mapping[str, str], port: Mapping[str, str], rtol: float, atol: float, *, seconds: float
    ) -> Run:
        """Prints the JSON of `child.artifacts.compare`."""
        request = {"original": original, "port": port, "rtol": rtol, "atol": atol}
        return self._do(Path(self._folder.name), seconds, None, compare=request)

    def _do(self, cwd: Path, seconds: float, lines: int | None, **job: object) -> Run:
        assert self.version and self._process.stdin
        stdout, stderr = Path(self._folder.name, "stdout"), Path(self._folder.name, "stderr")
        for path in (stdout, stderr):
            path.write_bytes(b"")
        job |= {"cwd": str(cwd), "seconds": seconds, "lines": lines, "stdout": str(stdout), "stderr": str(stderr)}
        self._process.stdin.write(json.dumps(job).encode() + b"\n")
        self._process.stdin.flush()
        ending = Ending(self._reply()["ending"])
        printed, errors = (path.read_bytes().decode(errors="replace") for path in (stdout, stderr))
        return Run(ending, "\n".join(printed.split("\n")[:lines]), errors)

    def _reply(self) -> Any:
        if line := self._replies.readline():
            return json.loads(line)
        said = self._log.read_text(errors="replace").strip().rpartition("\n")[2]
        advice = "install migrator's `tensorflow` extra, or name an interpreter with --tf1-python or --tf2-python"
        raise UsageError(f"{self._python} can't run TensorFlow ({said or 'it said nothing'}); {advice}")


def _inherited_environment() -> dict[str, str]:
    """Importing TensorFlow 2 sets TF2_BEHAVIOR, which would turn on eager execution in a TensorFlow 1 child."""
    return {name: value for name, value in os.environ.items() if name != "TF2_BEHAVIOR"}
