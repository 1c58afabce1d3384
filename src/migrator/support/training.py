"""Training loops that resume from the latest checkpoint and save new ones as they go."""

import contextlib
import os
import time
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import tensorflow as tf
from absl import logging

from .collected import global_variables
from .saver import Saver
from .summaries import FileWriter, Summary
from .variables import get_global_step


def _resume(saver: Saver | None, folder: Any) -> bool:
    state = tf.train.get_checkpoint_state(folder) if saver and folder else None
    if saver is None or state is None:
        return False
    saver.restore(state.model_checkpoint_path)
    saver.recover_last_checkpoints(state.all_model_checkpoint_paths)
    return True


class _Hook:
    needs_global_step = True

    def begin(self, step: int, saver: Any) -> None:
        """The loop is about to start."""

    def after_step(self, step: int) -> bool:
        """Returns whether the loop should stop."""
        return False

    def end(self, step: int) -> None:
        """The loop has ended without an error."""


class StopAtStepHook(_Hook):
    def __init__(self, num_steps: int | None = None, last_step: int | None = None) -> None:
        if (num_steps is None) == (last_step is None):
            raise ValueError("Exactly one of num_steps and last_step must be given")
        self._num_steps, self._last_step = num_steps or 0, last_step

    def begin(self, step: int, saver: Any) -> None:
        if self._last_step is None:
            self._last_step = step + self._num_steps

    def after_step(self, step: int) -> bool:
        return self._last_step is not None and step >= self._last_step


@dataclass(kw_only=True)
class Scaffold:
    """A loop's own saver, and what it calls when there is no checkpoint to resume from."""

    init_fn: Any = None
    saver: Any = None


class StepCounterHook(_Hook):
    """Logs the steps in a second, and writes them as a summary."""

    def __init__(
        self, every_n_steps: int = 100, every_n_secs: Any = None, output_dir: Any = None, summary_writer: Any = None
    ) -> None:
        self._steps, self._secs = every_n_steps, every_n_secs
        self._writer = summary_writer or (FileWriter(output_dir) if output_dir else None)

    def begin(self, step: int, saver: Any) -> None:
        self._last_step, self._last_time = step, time.time()

    def after_step(self, step: int) -> bool:
        steps, secs = step - self._last_step, time.time() - self._last_time
        if secs > 0 and (secs >= self._secs if self._secs else steps >= self._steps):
            logging.info("global_step/sec: %g", steps / secs)
            if self._writer:
                self._writer.add_summary(
                    Summary(value=[{"tag": "global_step/sec", "simple_value": steps / secs}]), step
                )
            self.begin(step, None)
        return False


class SummarySaverHook(_Hook):
    """Tells a loop when to compute a summary, at its first step and every so many steps or seconds after."""

    def __init__(
        self,
        save_steps: int | None = None,
        save_secs: float | None = None,
        output_dir: Any = None,
        summary_writer: Any = None,
        scaffold: None = None,
        summary_op: None = None,
    ) -> None:
        self._steps, self._secs = save_steps, save_secs
        self._writer = summary_writer or (FileWriter(output_dir) if output_dir else None)
        self._last: tuple[int, float] | None = None

    def begin(self, step: int, saver: Any) -> None:
        self._global_step = get_global_step()

    def is_due(self) -> bool:
        if self._last is None:
            return True
        steps, secs = int(self._global_step) + 1 - self._last[0], time.time() - self._last[1]
        return steps >= self._steps if self._steps else secs >= (self._secs or 0)

    def write(self, summaries: Any) -> None:
        if self._writer:
            self._last = int(self._global_step), time.time()
            for summary in summaries if isinstance(summaries, list) else [summaries]:
                self._writer.add_summary(summary, self._last[0])


class LoggingTensorHook(_Hook):
    """Tells a loop when to compute the values to log: at its first run, and every so many runs or seconds after."""

    needs_global_step = False

    def __init__(
        self,
        tensors: None = None,
        every_n_iter: int | None = None,
        every_n_secs: float | None = None,
        at_end: bool = False,
        formatter: Any = None,
    ) -> None:
        self._period, self._secs, self._formatter = every_n_iter, every_n_secs or 0, formatter
        self._runs, self._next_time = 0, 0.0

    def is_due(self) -> bool:
        """Asked once before each run."""
        self._runs += 1
        return (self._runs - 1) % self._period == 0 if self._period else time.time() >= self._next_time

    def write(self, values: dict[str, Any]) -> None:
        self._next_time = time.time() + self._secs
        listing = ", ".join(f"{tag} = {value}" for tag, value in sorted(values.items()))
        logging.info(self._formatter(values) if self._formatter else listing)


class CheckpointSaverHook(_Hook):
    """Saves at the start, at the end, and every so many seconds or steps between."""

    def __init__(
        self,
        checkpoint_dir: Any,
        save_secs: float | None = None,
        save_steps: int | None = None,
        saver: Any = None,
        checkpoint_basename: str = "model.ckpt",
        scaffold: Any = None,
        listeners: Any = None,
    ) -> None:
        if listeners:
            raise NotImplementedError("listeners are not supported")
        self._path, self._saver = (
            os.path.join(checkpoint_dir, checkpoint_basename),
            saver or (scaffold and scaffold.saver),
        )
        self._secs, self._steps = save_secs, save_steps

    def begin(self, step: int, saver: Any) -> None:
        self._saver = self._saver or saver
        tf.io.gfile.makedirs(os.path.dirname(self._path))
        self._save(step)

    def _save(self, step: int) -> None:
        self._saver.save(self._path, step)
        self._last_step, self._last_time = step, time.time()

    def after_step(self, step: int) -> bool:
        due = (
            step >= self._last_step + self._steps if self._steps else time.time() >= self._last_time + (self._secs or 0)
        )
        if due and step != self._last_step:
            self._save(step)
        return False

    def end(self, step: int) -> None:
        if step != self._last_step:
            self._save(step)


class TrainingLoop:
    """Use as `with TrainingLoop(...) as loop: while not loop.should_stop(): ...`. The end of the data ends it too."""

    def __init__(
        self,
        master: str = "",
        is_chief: bool = True,
        checkpoint_dir: Any = None,
        scaffold: Any = None,
        hooks: Any = None,
        chief_only_hooks: Any = None,
        save_checkpoint_secs: Any = ...,
        save_summaries_steps: Any = None,
        save_summaries_secs: Any = None,
        config: Any = None,
        stop_grace_period_secs: float = 120,
        log_step_count_steps: Any = 100,
        max_wait_secs: float = 7200,
        save_checkpoint_steps: Any = ...,
        summary_dir: Any = None,
    ) -> None:
        self._hooks = [hook for hook in (*(hooks or ()), *(chief_only_hooks or ())) if hook is not None]
        if save_checkpoint_secs is ... and save_checkpoint_steps is ...:
            save_checkpoint_secs = 600
        secs, steps = (None if given is ... else given for given in (save_checkpoint_secs, save_checkpoint_steps))
        if checkpoint_dir and (secs or steps):
            self._hooks.append(CheckpointSaverHook(checkpoint_dir, secs, steps))
        self._global_step = get_global_step()
        if self._global_step is None and any(hook.needs_global_step for hook in self._hooks):
            raise RuntimeError("The hooks need a global step")
        scaffold = scaffold or Scaffold()
        saver = scaffold.saver = scaffold.saver or Saver(allow_empty=True)
        if not _resume(saver, checkpoint_dir) and scaffold.init_fn:
            scaffold.init_fn(scaffold, self)
        self._started = self._stopped = self._closed = False
        for hook in self._hooks:
            hook.begin(self._step(), saver)

    def _step(self) -> int:
        return 0 if self._global_step is None else int(self._global_step)

    def should_stop(self) -> bool:
        """Hooks act after a step, so even a loop that resumes at its last step takes one more."""
        if self._started and not self._stopped:
            self._stopped = any([hook.after_step(self._step()) for hook in self._hooks])
        self._started = True
        return self._stopped

    def request_stop(self) -> None:
        self._stopped = True

    def close(self) -> None:
        if not self._closed:
            self._closed = self._stopped = True
            for hook in self._hooks:
                hook.end(self._step())

    def __enter__(self) -> "TrainingLoop":
        return self

    def __exit__(self, kind: Any, *_: Any) -> bool:
        finished = kind in (None, tf.errors.OutOfRangeError, StopIteration)
        if finished:
            self.close()
        return finished


class Supervisor:
    """Resumes from `logdir`. Saves there at the start, and from should_stop every `save_model_secs`."""

    USE_DEFAULT = 0

    def __init__(
        self,
        graph: Any = None,
        ready_op: Any = 0,
        ready_for_local_init_op: Any = 0,
        is_chief: bool = True,
        init_op: Any = 0,
        init_feed_dict: Any = None,
        local_init_op: Any = 0,
        logdir: Any = None,
        summary_op: Any = 0,
        saver: Any = 0,
        global_step: Any = 0,
        save_summaries_secs: float = 120,
        save_model_secs: float = 600,
        recovery_wait_secs: float = 30,
        stop_grace_secs: float = 120,
        checkpoint_basename: str = "model.ckpt",
        session_manager: Any = None,
        summary_writer: Any = 0,
        init_fn: Any = None,
        local_init_run_options: Any = None,
    ) -> None:
        with graph.as_default() if graph else contextlib.nullcontext():
            self.saver = (Saver() if global_variables() else None) if isinstance(saver, int) else saver
            self.global_step = get_global_step() if isinstance(global_step, int) else global_step
        self.summary_writer = (
            (FileWriter(logdir) if logdir else None) if isinstance(summary_writer, int) else summary_writer
        )
        self.save_path = os.path.join(logdir, checkpoint_basename) if logdir else None
        self.is_chief, self.save_model_secs, self.coord = is_chief, save_model_secs, self
        self._logdir, self._init_fn = logdir, init_fn
        self._stopped, self._next_save = False, 0.0

    def start(self) -> "Supervisor":
        """Restores the latest checkpoint or, if there is none, calls init_fn."""
        self._stopped = False
        if self._logdir:
            tf.io.gfile.makedirs(self._logdir)
        if not _resume(self.saver, self._logdir) and self._init_fn is not None:
            self._init_fn(self)
        self.should_stop()
        return self

    @contextlib.contextmanager
    def managed(self, *args: Any, **kwargs: Any) -> Iterator["Supervisor"]:
        """Starts, and stops afterwards. The end of the data ends the block without an error."""
        try:
            with contextlib.suppress(tf.errors.OutOfRangeError):
                yield self.start()
        finally:
            self.stop()

    def should_stop(self) -> bool:
        if self.saver and self.save_path and self.save_model_secs and time.time() >= self._next_save:
            self.saver.save(self.save_path, self.global_step)
            self._next_save = time.time() + self.save_model_secs
        return self._stopped

    def request_stop(self, ex: Any = None) -> None:
        self._stopped = True
        if isinstance(ex, Exception) and not isinstance(ex, tf.errors.OutOfRangeError):
            raise ex

    def stop(self, *args: Any, **kwargs: Any) -> None:
        self._stopped = True

    def summary_computed(self, summary: Any, global_step: Any = None) -> None:
        if self.summary_writer is None:
            raise RuntimeError("Writing a summary requires a summary writer.")
        self.summary_writer.add_summary(summary, self.global_step if global_step is None else global_step)
