"""Collections. Variables and Python values stay in the store; tensors belong to the step that added them."""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import tensorflow as tf

from .nests import _leaves, _map_nest
from .specs import _spec_of, unfed
from .store import _building, _context, _naming, current_store, first_call, once


class GraphKeys:
    """The names of the standard collections."""

    GLOBAL_VARIABLES = VARIABLES = "variables"
    LOCAL_VARIABLES = "local_variables"
    METRIC_VARIABLES = "metric_variables"
    MODEL_VARIABLES = "model_variables"
    TRAINABLE_VARIABLES = "trainable_variables"
    MOVING_AVERAGE_VARIABLES = "moving_average_variables"
    CONCATENATED_VARIABLES = "concatenated_variables"
    REGULARIZATION_LOSSES = "regularization_losses"
    GLOBAL_STEP = "global_step"
    SUMMARIES = "summaries"
    UPDATE_OPS = "update_ops"
    LOSSES = "losses"
    WEIGHTS = "weights"
    BIASES = "biases"
    ACTIVATIONS = "activations"
    TRAIN_OP = "train_op"


@dataclass
class _Entry:
    """A member of a collection: a value, or the way to compute one from variables."""

    name: str | None
    value: Any = None
    compute: Callable[[], Any] | None = None
    from_build: bool = False  # a step adds the real tensor for itself
    alias: str | None = None  # its key in slim's end points


class _AllVariables(list[Any]):
    """The global variables that match `scope`. They stand for the matching slots of today's optimizers too."""

    def __init__(self, variables: Any = (), scope: str = "") -> None:
        super().__init__(variables)
        self.scope, self.optimizers = scope, list(current_store().optimizers)

    def __reduce_ex__(self, protocol: Any) -> Any:
        """Their fetched values are pickled and copied as a plain list."""
        has_variables = any(isinstance(member, tf.Variable) for member in self)
        return super().__reduce_ex__(protocol) if has_variables else (list, (list(self),))


def _collect(key: Any, entry: _Entry) -> None:
    if _context.step is not None:
        _context.step.collections.setdefault(key, []).append(entry)
    elif first_call():
        entry.from_build = _building()
        current_store().collections.setdefault(key, []).append(entry)


def _collect_tensor(key: Any, name: str, tensor: Any) -> None:
    _collect(key, _Entry(name, _map_nest(_spec_of, tensor) if _building() else tensor))


def _collect_penalty(variable_name: str, penalty: Callable[[Any], Any], variable: Any) -> None:
    name = f"{variable_name}/Regularizer/{getattr(penalty, 'op_name', 'add')}"
    entries = current_store().collections.setdefault(GraphKeys.REGULARIZATION_LOSSES, [])
    entries.append(_Entry(name, compute=lambda: penalty(variable)))


def add_to_collection(name: Any, value: Any) -> None:
    if any(isinstance(leaf, (tf.Tensor, tf.SparseTensor, tf.Operation)) for leaf in _leaves(value)):
        _collect_tensor(name, _naming().prefix, value)
    elif first_call():
        entry = _Entry(getattr(value, "name", None), value)
        if _context.step is not None:
            _collect(name, entry)
        else:
            current_store().collections.setdefault(name, []).append(entry)


def add_to_collections(names: Any, value: Any) -> None:
    for name in [names] if isinstance(names, str) else dict.fromkeys(names or ()):
        add_to_collection(name, value)


def _entries(key: Any, scope: str | None) -> list[_Entry]:
    stored = current_store().collections.get(key, [])
    entries = stored[: once(lambda: len(stored), key)]  # a replay sees no more than its build saw
    if _context.step is not None:
        entries = [entry for entry in entries if not entry.from_build] + _context.step.collections.get(key, [])
    if scope is not None:
        entries = [entry for entry in entries if entry.name is not None and re.match(scope, entry.name)]
    return entries


def _member_from_build(spec: Any) -> Any:
    """What a later build sees of a member that an earlier one added."""
    if isinstance(spec, (list, tuple, dict)):
        return _map_nest(lambda leaf: _member_from_build(leaf) if isinstance(leaf, tf.TypeSpec) else leaf, spec)
    tensor = unfed(spec)
    if isinstance(tensor, tf.Tensor) and hasattr(spec, "marks"):
        tensor.marks = spec.marks
    return tensor


def get_collection(key: Any, scope: str | None = None) -> list[Any]:
    """The members of a collection, or those whose names match the regular expression `scope` at their start."""
    if key == GraphKeys.UPDATE_OPS:
        return apply_updates(scope)
    values: list[Any] = []
    if key == GraphKeys.GLOBAL_VARIABLES:
        values = _AllVariables(scope=scope or "")
    for entry in _entries(key, scope):
        value = entry.compute() if entry.compute else entry.value
        if value is not None or entry.compute is None:
            values.append(
                _member_from_build(value) if entry.from_build and _building() and entry.compute is None else value
            )
            if isinstance(values[-1], tf.Tensor):
                values[-1].collected_as = entry.name
    return values


def collected_name(member: Any) -> str:
    """The name of a summary or of a regularization loss that get_collection gave."""
    return f"{member.collected_as}:0"


def apply_updates(scope: str | None = None) -> list[Any]:
    """Performs the updates that this step has queued, such as batch normalization's. Each happens once."""
    if _building():
        return [tf.no_op() for _ in _entries(GraphKeys.UPDATE_OPS, scope)]  # Programs ask whether there are any.
    entries = [entry for entry in _entries(GraphKeys.UPDATE_OPS, scope) if not entry.from_build]
    return [result for result in map(_performed, entries) if result is not None]


def _performed(update: _Entry) -> Any:
    """The result of a queued update, which happens at the first call only."""
    if update.compute is not None:
        update.value, update.compute = update.compute(), None
    return update.value


def global_variables(scope: str | None = None) -> list[Any]:
    return get_collection(GraphKeys.GLOBAL_VARIABLES, scope)


def trainable_variables(scope: str | None = None) -> list[Any]:
    return get_collection(GraphKeys.TRAINABLE_VARIABLES, scope)


def local_variables(scope: str | None = None) -> list[Any]:
    return get_collection(GraphKeys.LOCAL_VARIABLES, scope)


def model_variables(scope: str | None = None) -> list[Any]:
    return get_collection(GraphKeys.MODEL_VARIABLES, scope)


def moving_average_variables(scope: str | None = None) -> list[Any]:
    return get_collection(GraphKeys.MOVING_AVERAGE_VARIABLES, scope)
