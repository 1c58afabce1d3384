"""Reads and writes TensorFlow 1's checkpoints, in which each variable goes by its name."""

import contextlib
import math
import os
import re
import tempfile
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import tensorflow as tf

from .collected import _AllVariables, global_variables
from .store import _context, current_store
from .variables import variable_name

# In a checkpoint, says that an optimizer had taken no step, so its slots are absent for a reason.
_UNSTARTED = "_OPTIMIZER_NOT_STARTED"
_NAMED_AT_BUILD = "slots named at build\n"


CHECKPOINT_FORMAT_V2 = 2


def checkpoint_exists(checkpoint_prefix: Any) -> bool:
    return bool(tf.io.gfile.glob(f"{checkpoint_prefix}.index") or tf.io.gfile.glob(str(checkpoint_prefix)))


def _quoted(path: str) -> str:
    return '"' + path.replace("\\", "\\\\").replace('"', '\\"') + '"'


def checkpoint_reader(filepattern: Any) -> Any:
    """Reads the checkpoint with this prefix, even if a folder has the same name."""
    prefix = os.fsdecode(filepattern)
    if not (tf.io.gfile.isdir(prefix) and tf.io.gfile.exists(f"{prefix}.index")):
        return tf.train.load_checkpoint(prefix)
    # Given a folder, load_checkpoint reads what the state file in it names.
    whole = prefix if "://" in prefix else os.path.join(os.getcwd(), prefix)
    with tempfile.TemporaryDirectory() as folder:
        with open(os.path.join(folder, "checkpoint"), "w", encoding="utf-8") as state:
            state.write(f"model_checkpoint_path: {_quoted(whole)}\n")
        return tf.train.load_checkpoint(folder)


def _read_checked(reader: Any, name: str, var: Any, path: Any, reshape: bool = False) -> Any:
    if not reader.has_tensor(name):
        raise tf.errors.NotFoundError(None, None, f"Key {name} not found in checkpoint {path}")
    value, dtype = np.asarray(reader.get_tensor(name)), reader.get_variable_to_dtype_map()[name]
    if reshape and value.size == var.shape.num_elements():
        value = value.reshape(var.shape)
    if dtype != var.dtype or not var.shape.is_compatible_with(value.shape):
        found, wanted = f"{dtype.name} {value.shape}", f"{var.dtype.name} {var.shape}"
        raise tf.errors.InvalidArgumentError(None, None, f"{name} is {found} in checkpoint {path}, but {wanted} here")
    return value


def _warn_of_other_names(path: Any) -> None:
    """Only converted code that names slots after their optimizers leaves this file empty."""
    if tf.io.gfile.exists(f"{path}.meta") and not tf.io.gfile.stat(f"{path}.meta").length:
        message = f"{path} was saved without name_slots_at_build(); leave that call out to give each slot its own value"
        warnings.warn(message, stacklevel=3)


class Saver:
    """Saves and restores variables: those given, or else all that exist by now, with their optimizers' slots."""

    def __init__(
        self,
        var_list: Any = None,
        reshape: bool = False,
        sharded: bool = False,
        max_to_keep: int | None = 5,
        keep_checkpoint_every_n_hours: float = 10000.0,
        name: Any = None,
        restore_sequentially: bool = False,
        saver_def: Any = None,
        builder: Any = None,
        defer_build: bool = False,
        allow_empty: bool = False,
        write_version: Any = 2,
        pad_step_number: bool = False,
        save_relative_paths: bool = False,
        filename: Any = None,
    ) -> None:
        var_list = global_variables() if var_list is None else var_list
        self._scope = var_list.scope if isinstance(var_list, _AllVariables) else ""
        self._optimizers = var_list.optimizers if isinstance(var_list, _AllVariables) else []
        self._variables: dict[str, Any] = dict(var_list) if isinstance(var_list, dict) else {}
        for var in () if isinstance(var_list, dict) else var_list:
            if self._variables.setdefault(variable_name(var), var) is not var:
                raise ValueError(f"At least two variables have the same name: {variable_name(var)}")
        if not self._variables and not allow_empty:
            raise ValueError("No variables to save")
        self._reshape, self._max_to_keep, self._pad = reshape, max_to_keep, pad_step_number
        self._relative, self._keep_every = save_relative_paths, keep_checkpoint_every_n_hours * 3600
        self._keep_after = time.time() + self._keep_every
        self._saved: dict[str, float] = {}  # path -> when, oldest first

    @property
    def last_checkpoints(self) -> list[str]:
        return list(self._saved) if self._max_to_keep else []

    def recover_last_checkpoints(self, checkpoint_paths: Any) -> None:
        """Counts earlier checkpoints toward max_to_keep."""
        present = [path for path in checkpoint_paths if checkpoint_exists(path)]
        self._saved = {path: tf.io.gfile.stat(f"{path}.index").mtime_nsec / 1e9 for path in present}

    def set_last_checkpoints(self, last_checkpoints: list[str]) -> None:
        self._saved = dict.fromkeys(last_checkpoints, math.inf)

    def set_last_checkpoints_with_time(self, last_checkpoints_with_time: list[tuple[str, float]]) -> None:
        self._saved = dict(last_checkpoints_with_time)

    def _slots(self) -> dict[str, Any]:
        return {name: var for slots in self._optimizers for name, var in slots.under(self._scope).items()}

    def save(
        self,
        save_path: Any,
        global_step: Any = None,
        latest_filename: str | None = None,
        meta_graph_suffix: str = "meta",
        write_meta_graph: bool = True,
        write_state: bool = True,
        strip_default_attrs: bool = False,
        save_debug_info: bool = False,
    ) -> str:
        """Writes a checkpoint and returns its path."""
        path: str = os.fspath(save_path)
        if global_step is not None:
            path += f"-{int(global_step):08d}" if self._pad else f"-{int(global_step)}"
        values = {name: value for slots in self._optimizers for name, value in slots.pending(self._scope).items()}
        values |= self._slots() | self._variables
        if any(not slots.made and not slots.pending("") for slots in self._optimizers):
            values[_UNSTARTED] = True
        tensors = [tf.convert_to_tensor(value) for value in values.values()]
        tf.raw_ops.SaveV2(prefix=path, tensor_names=list(values), shape_and_slices=[""] * len(values), tensors=tensors)
        if write_meta_graph:
            # There is no graph to write, but programs look for this file to learn whether they can resume.
            tf.io.write_file(f"{path}.{meta_graph_suffix}", _NAMED_AT_BUILD * _context.slot_names_at_build)
        if write_state:
            self._saved.pop(path, None)
            self._saved[path] = time.time()
            self._forget_oldest(meta_graph_suffix)
            self._write_state(os.path.dirname(path), latest_filename or "checkpoint")
        return path

    def _forget_oldest(self, meta_graph_suffix: str) -> None:
        while self._max_to_keep and len(self._saved) > self._max_to_keep:
            path = next(iter(self._saved))
            if self._saved.pop(path) > self._keep_after:
                self._keep_after += self._keep_every
                continue
            for name in (f"{path}.index", f"{path}.{meta_graph_suffix}", *tf.io.gfile.glob(f"{path}.data-*-of-*")):
                with contextlib.suppress(tf.errors.NotFoundError):
                    tf.io.gfile.remove(name)

    def _write_state(self, folder: str, filename: str) -> None:
        def quoted(path: str) -> str:
            if "://" not in path and (self._relative or not os.path.isabs(path)):
                path = os.path.relpath(path, folder or ".")
            return _quoted(path)

        paths = [quoted(path) for path in self.last_checkpoints or list(self._saved)[-1:]]
        text = f"model_checkpoint_path: {paths[-1]}\n" + "".join(f"all_model_checkpoint_paths: {p}\n" for p in paths)
        state = os.path.join(folder, filename)
        tf.io.write_file(f"{state}.tmp{os.getpid()}", text)
        tf.io.gfile.rename(f"{state}.tmp{os.getpid()}", state, overwrite=True)

    def _counters_elsewhere(self, names: set[str]) -> dict[str, str]:
        """The keys of a lone Adam's counters, which TensorFlow 1 may have named after a `cond` or another op."""
        counted = [state.counters for state in self._optimizers if state.counters]
        keys = {}
        for key, own in counted[0].items() if len(counted) == 1 else ():
            found = [name for name in names if re.fullmatch(rf"(.*/)?{key}(_\d+)?", name)]
            if len(found) == 1:
                keys[own] = found[0]
        return keys

    def restore(self, save_path: Any) -> None:
        """Loads every variable, or raises an error that names the one that is missing or different and loads none."""
        if save_path is None:
            raise ValueError("Can't load save_path when it is None.")
        if not checkpoint_exists(save_path):
            raise ValueError(f"The passed save_path is not a valid checkpoint: {save_path}")
        reader = checkpoint_reader(save_path)
        names, slots = set(reader.get_variable_to_shape_map()), self._slots()
        if slots and _context.slot_names_at_build:
            _warn_of_other_names(save_path)
        keys = self._counters_elsewhere(names)
        names |= keys.keys()
        unstarted = {name: var for name, var in slots.items() if name not in names and _UNSTARTED in names}
        # The checkpoint of one scope may come from a release that saved no slots with it.
        slots = {name: var for name, var in slots.items() if name in names or not self._scope}
        wanted = {name: var for name, var in (slots | self._variables).items() if name not in unstarted}
        values = [
            _read_checked(reader, keys.get(name, name), var, save_path, self._reshape) for name, var in wanted.items()
        ]
        for var, value in zip(wanted.values(), values, strict=True):
            var.assign(value)
        for state in self._optimizers:
            for var in state.made.values():
                if variable_name(var) in unstarted:
                    var.assign(state.store.initializers[id(var)]())
            pattern = re.compile(rf".*/{re.escape(state.name)}(_\d+)?")
            mine = [name for name in names if pattern.fullmatch(name) or name in state.counters.values()]
            mine = [name for name in mine if re.match(self._scope, f"{name}:0")]
            found = {name: None if name in wanted else reader.get_tensor(keys.get(name, name)) for name in mine}
            waiting = {name: value for name, value in found.items() if value is not None}
            if self._scope:
                state.forget(self._scope)
                state.waiting |= waiting
            else:
                state.restored, state.waiting = waiting or (None if found or _UNSTARTED in names else {}), {}


def assign_from_checkpoint_fn(
    model_path: Any, var_list: Any, ignore_missing_vars: bool = False, reshape_variables: bool = False
) -> Callable[..., None] | None:
    """A function that restores the variables and ignores its arguments; None if the checkpoint has none of them."""
    if not var_list:
        raise ValueError("var_list cannot be empty")
    if ignore_missing_vars:
        reader = checkpoint_reader(model_path)
        named = var_list if isinstance(var_list, dict) else {variable_name(var): var for var in var_list}
        var_list = {name: var for name, var in named.items() if reader.has_tensor(name)}
        if not var_list:
            return None
    saver = Saver(var_list, reshape_variables)

    def restore(*_: Any) -> None:
        with tf.init_scope():  # Model code may call this while it is built, and nothing in that trace is run.
            saver.restore(model_path)

    return restore


def assign_from_values_fn(var_names_to_values: dict[str, Any]) -> Callable[..., None]:
    """A function that assigns the values and ignores its arguments. A name may be the start of one variable's."""
    pairs = []
    for name, value in var_names_to_values.items():
        found = global_variables(name)
        found = found if len(found) == 1 else [var for var in found if variable_name(var) == name]
        if not found:
            raise ValueError(f"Variable {name} wasn't found, or is not the only one that starts so")
        pairs.append((found[0], np.reshape(value, found[0].shape).astype(found[0].dtype.as_numpy_dtype)))

    def assign(*_: Any) -> None:
        with tf.init_scope():  # Model code may call this while it is built, and nothing in that trace is run.
            for var, value in pairs:
                var.assign(value)

    return assign


def init_from_checkpoint(ckpt_dir_or_file: Any, assignment_map: dict[str, Any]) -> None:
    """Makes checkpoint values the initial values. Maps a name to a variable or its name, or 'scope/' to 'scope/'."""
    store, reader = current_store(), tf.train.load_checkpoint(ckpt_dir_or_file)
    for source, target in assignment_map.items():
        if not isinstance(target, str) or target in store.variables:
            pairs = {source: store.variables[target] if isinstance(target, str) else target}
        else:
            old, new = source.lstrip("/"), target.lstrip("/")
            slots = {variable_name(var): var for each in store.optimizers for var in each.made.values()}
            held = store.shared | {name: var for name, var in slots.items() if "/" in name}
            pairs = {old + name.removeprefix(new): var for name, var in held.items() if name.startswith(new)}
            # The scope also held the slots of today's optimizers, which may not be made yet.
            others = [name for name in reader.get_variable_to_shape_map() if name.startswith(old) and name not in pairs]
            for each in store.optimizers:
                each.waiting |= {new + name.removeprefix(old): reader.get_tensor(name) for name in others}
        for name, var in pairs.items():
            value = _read_checked(reader, name, var, ckpt_dir_or_file)
            store.initializers[id(var)] = value.copy
            with tf.init_scope():  # Model code may call this while it is built, and nothing in that trace is run.
                var.assign(value)


def print_checkpoint(file_name: Any, tensor_name: Any, all_tensors: Any, all_tensor_names: Any = False) -> None:
    """Prints one tensor of a checkpoint, all of them or their names, and then the number of parameters."""
    reader = checkpoint_reader(file_name)
    shapes = reader.get_variable_to_shape_map()
    names = sorted(shapes) if all_tensors or all_tensor_names else [tensor_name] if tensor_name else []
    if not names:
        print(reader.debug_string().decode())
    for name in names:
        print("tensor_name: ", name)
        if all_tensors or not all_tensor_names:
            print(reader.get_tensor(name))
    print(f"# Total number of params: {sum(map(math.prod, shapes.values()))}")
