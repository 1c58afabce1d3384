"""slim's loops for training and evaluation. Each of their `_op` arguments is a function, such as a step."""

import contextlib
import itertools
import math
import time
from collections.abc import Callable
from typing import Any

import tensorflow as tf
from absl import logging

from .summaries import FileWriter
from .training import Supervisor
from .variables import get_or_create_global_step


def slim_train(
    *,
    train_op: Callable[[], Any],
    logdir: Any,
    summary_op: Callable[[], Any] | None = None,
    log_every_n_steps: int = 1,
    is_chief: bool = True,
    global_step: Any = None,
    number_of_steps: int | None = None,
    init_fn: Any = None,
    save_summaries_secs: float = 600,
    summary_writer: Any = Supervisor.USE_DEFAULT,
    startup_delay_steps: int = 0,
    saver: Any = None,
    save_interval_secs: float = 600,
    sync_optimizer: Any = None,
) -> Any:
    """Resumes from `logdir`, trains up to a global step or the end of the data, saves, and returns the last loss."""
    if sync_optimizer is not None or not is_chief:
        raise NotImplementedError("training runs in one process")
    step = get_or_create_global_step() if global_step is None else global_step
    supervisor = Supervisor(
        logdir=logdir,
        saver=saver or Supervisor.USE_DEFAULT,
        global_step=step,
        save_model_secs=save_interval_secs,
        summary_writer=summary_writer,
        init_fn=init_fn,
    )
    loss, next_summary = None, 0.0 if supervisor.summary_writer and save_summaries_secs else math.inf
    with supervisor.managed():
        while not supervisor.should_stop():
            if summary_op and time.time() >= next_summary:
                next_summary = time.time() + save_summaries_secs
                if summary := summary_op():
                    supervisor.summary_computed(summary)
            start = time.time()
            loss = train_op()
            if log_every_n_steps > 0 and int(step) % log_every_n_steps == 0:
                logging.info("global step %d: loss = %.4f (%.3f sec/step)", int(step), loss, time.time() - start)
            if number_of_steps and int(step) >= number_of_steps:
                break
    if supervisor.save_path and supervisor.saver:
        supervisor.saver.save(supervisor.save_path, step)
    return loss


def slim_evaluate(
    *,
    checkpoint_path: Any,
    logdir: Any,
    eval_op: Callable[[], Any] | None = None,
    final_op: Callable[[], Any] | None = None,
    summary_op: Callable[[], Any] | None = None,
    num_evals: float | None = 1,
) -> Any:
    """Evaluates a number of batches, or all there are. The checkpoint, already restored, dates the summary."""
    with contextlib.suppress(tf.errors.OutOfRangeError):
        for count in itertools.count(1):
            if eval_op is None:
                break
            eval_op()
            if num_evals is not None and count >= num_evals:
                break
    if summary_op and (summary := summary_op()):
        reader = tf.train.load_checkpoint(checkpoint_path)
        with FileWriter(logdir) as writer:
            writer.add_summary(summary, reader.get_tensor("global_step") if reader.has_tensor("global_step") else 0)
    return final_op() if final_op else None
