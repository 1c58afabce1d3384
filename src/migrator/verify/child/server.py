"""Imports TensorFlow once, then does each job in a fork. Jobs and replies are lines of JSON."""

from __future__ import annotations

import contextlib
import gc
import json
import os
import runpy
import select
import signal
import sys
import time
import traceback
from typing import Any

import tensorflow as tf

from . import artifacts, links, pinning

POLL_SECONDS = 0.02
MAX_OUTPUT_BYTES = 200_000_000


def serve(reply_descriptor: int) -> None:
    def reply(message: dict[str, Any]) -> None:
        os.write(reply_descriptor, json.dumps(message).encode() + b"\n")

    reply({"version": tf.__version__})
    for line in sys.stdin:
        job = json.loads(line)
        pid = os.fork()
        if pid == 0:
            os.close(reply_descriptor)
            _be_child(job)
        reply({"ending": _supervise(pid, job)})


def _supervise(pid: int, job: dict[str, Any]) -> str:
    deadline = time.monotonic() + job["seconds"]
    lines, reaped = 0, False
    try:
        with open(job["stdout"], "rb") as output:
            while True:
                reaped, status = map(bool, os.waitpid(pid, os.WNOHANG))
                lines += output.read().count(b"\n")
                if job["lines"] and lines >= job["lines"]:
                    return "cut"
                if reaped:
                    return "failed" if status else "finished"
                if time.monotonic() > deadline:
                    return "timed out"
                if output.tell() > MAX_OUTPUT_BYTES:
                    return "printed too much"
                # Nothing is sent during a job, so input that is ready means that migrator is gone, however it went.
                if select.select([sys.stdin], [], [], POLL_SECONDS)[0]:
                    sys.exit()
    finally:
        if not reaped:
            os.kill(pid, signal.SIGKILL)
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(pid, signal.SIGKILL)  # Whatever the script started.
        if not reaped:
            os.waitpid(pid, 0)


def _be_child(job: dict[str, Any]) -> None:
    status = 1
    try:
        os.setsid()
        for descriptor, path in enumerate((os.devnull, job["stdout"], job["stderr"])):
            os.dup2(os.open(path, os.O_RDWR), descriptor)
        os.chdir(job["cwd"])
        if "compare" in job:
            print(json.dumps(artifacts.compare(**job["compare"])))
        else:
            _run_script(job)
        status = 0
    except SystemExit as stop:
        status = int(bool(stop.code))
        if status:
            print(f"SystemExit: {stop.code}", file=sys.stderr)
    except BaseException:
        traceback.print_exc()
    finally:
        with contextlib.suppress(Exception):
            gc.collect()  # Closes the files that the script left open.
            sys.stdout.flush()
        os._exit(status)


def _run_script(job: dict[str, Any]) -> None:
    gc.freeze()  # Keeps the closing collection away from TensorFlow's own objects.
    pinning.same_printing()
    if job["pin"]:
        pinning.pin()
    if job["links"]:
        links.copy_on_write(job["links"])
    sys.argv = [job["entry"], *job["args"]]
    sys.path[0] = os.path.dirname(os.path.abspath(job["entry"]))
    runpy.run_path(job["entry"], run_name="__main__")
