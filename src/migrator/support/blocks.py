"""Blocks: model code that creates its variables when it is built, and finds them again each time it is called."""

import functools
from collections.abc import Callable
from typing import Any

import tensorflow as tf

from .nests import _leaves, _map_nest
from .seeds import _seed_trace
from .specs import _assemble, _components, _spec_of
from .store import VariableStore, _context, _entered, _Naming, _naming, _start_tensorflow, _Visit, current_store


def _replace_leaves(function: Callable[[Any], Any], nest: Any) -> Any:
    """Like _map_nest, but a nest with nothing to replace stays the same object, which its owner may add to."""
    return _with_same_parts(nest, _map_nest(function, nest))


def _with_same_parts(nest: Any, mapped: Any) -> Any:
    if all(a is b for a, b in zip(_leaves(nest), _leaves(mapped), strict=True)):
        return nest
    if isinstance(nest, dict):
        mapped.update({key: _with_same_parts(part, mapped[key]) for key, part in nest.items()})
    elif type(nest) in (list, tuple):
        return type(nest)(map(_with_same_parts, nest, mapped))
    return mapped


def _fresh_input(value: Any, made: dict[int, Any]) -> Any:
    """A tensor of this trace in the place of a spec, or of what an earlier trace left behind."""
    if isinstance(value, tf.Operation):
        return tf.no_op()
    if isinstance(value, tf.IndexedSlices) and tf.is_symbolic_tensor(value.values):
        parts = [value.values, value.indices, value.dense_shape]
        return tf.IndexedSlices(*(_fresh_input(part, made) for part in parts))
    spec = _spec_of(value)
    if not isinstance(spec, (tf.TensorSpec, tf.SparseTensorSpec)):
        return value
    if getattr(spec, "known_value", None) is not None:
        return tf.constant(spec.known_value, spec.dtype)
    if id(value) not in made:
        parts = [tf.ensure_shape(tf.io.parse_tensor("input", part.dtype), part.shape) for part in _components(spec)]
        for part in parts:
            part.op.variables_behind = getattr(spec, "variables_behind", frozenset())
            part.marks = getattr(spec, "marks", {})
        made[id(value)] = _assemble(spec, parts)
    return made[id(value)]


def _accept_earlier_tensors(made: dict[int, Any]) -> None:
    """An earlier build leaves its tensors in attributes. This build takes each for an input of the same shape."""
    graph = tf.no_op().graph
    capture = graph.capture

    def capture_or_replace(tensor: Any, *args: Any, **kwargs: Any) -> Any:
        if not tf.is_symbolic_tensor(tensor) or tensor.graph is graph:
            return capture(tensor, *args, **kwargs)
        with graph.as_default():
            return _fresh_input(tensor, made)

    graph.capture = capture_or_replace


@functools.cache
def _usable_as_key(kind: Any) -> type:
    return type(kind.__name__, (kind,), {"__hash__": object.__hash__, "__eq__": object.__eq__})


def _stand_for(tensor: Any, spec: Any) -> None:
    """An object that a build made may keep this tensor. As the key of a feed, it is still the input that it was."""
    if isinstance(tensor, tf.Tensor) and isinstance(spec, tf.TensorSpec):
        tensor.__class__, tensor.given_as = _usable_as_key(tensor.__class__), spec


def _copy_changes(original: Any, copied: Any, convert: Callable[[Any], Any]) -> None:
    """A build works on copies of the lists and dicts that it is given, and may add to them."""
    if copied is not original and isinstance(original, (list, dict)):
        changed = _replace_leaves(convert, copied)
        original.clear()
        (original.extend if isinstance(original, list) else original.update)(changed)


class block:
    """Decorates a function or method that creates variables.

    `build(...)` traces it once, without running it, to create them. Each call after that is a replay: it starts from
    the same scopes and name counters, so each layer arrives at the name, and so the variables, that it had.
    """

    def __init__(self, function: Callable[..., Any]) -> None:
        functools.update_wrapper(self, function)
        self._function = function
        self._key = f"_block_{function.__qualname__}"
        self._recorded: dict[Any, list[Any]] = {}
        self._start: tuple[VariableStore, _Naming] | None = None

    def __get__(self, instance: Any, owner: Any = None) -> "block":
        if instance is None:
            return self
        if self._key not in vars(instance):
            vars(instance)[self._key] = block(self._function.__get__(instance, owner))
        bound: block = vars(instance)[self._key]
        return bound

    def build(self, *args: Any, **kwargs: Any) -> Any:
        """Creates the variables. Takes specs for tensors, and returns the result with specs for its tensors."""
        outer = _context.visit
        if outer is not None and outer.replaying:
            return self._rejoin(outer)
        naming = _naming()
        self._start, self._recorded = (current_store(), naming.fork()), {}
        results: list[Any] = []

        def trace() -> None:
            if not results:  # tf.function traces twice when it sees a variable created
                _seed_trace()
                made: dict[int, Any] = {}
                _accept_earlier_tensors(made)
                fresh = functools.partial(_replace_leaves, functools.partial(_fresh_input, made=made))
                distinct = {id(arg): fresh(arg) for arg in args}
                copies = [distinct[id(arg)] for arg in args]
                before = [[*map(id, _leaves(each))] for each in copies]
                with _entered(inputs=made):
                    result = self._function(*copies, **{key: fresh(value) for key, value in kwargs.items()})
                # An input that is only passed through is still that input, as the key of a feed.
                given = {id(leaf): getattr(leaf, "given_as", leaf) for leaf in _leaves([args, kwargs])}
                given = {key: spec for key, spec in given.items() if key in made and isinstance(spec, tf.TensorSpec)}
                specs = {id(made[key]): spec for key, spec in given.items()}

                def as_spec(leaf: Any) -> Any:
                    return specs.get(id(leaf), _spec_of(leaf))

                results.append(_replace_leaves(as_spec, result))
                for original, copied, leaves in zip(args, copies, before, strict=True):
                    if [*map(id, _leaves(copied))] != leaves:
                        _copy_changes(original, copied, as_spec)
                for key, spec in given.items():
                    _stand_for(made[key], spec)

        _start_tensorflow()
        with _entered(visit=_Visit(self._recorded, replaying=False), step=None, building=True):
            tf.function(trace, autograph=False).get_concrete_function()
        if outer is not None:
            outer.recorded.setdefault(block, []).append((self._start, self._recorded, naming.fork(), results[0]))
        return results[0]

    def _rejoin(self, outer: _Visit) -> Any:
        """Repeats a build that happened inside the block that is being replayed."""
        index = outer.counts[block] = outer.counts.get(block, -1) + 1
        self._start, self._recorded, end, result = outer.recorded[block][index]
        _naming().used, _naming().opened = dict(end.used), dict(end.opened)
        return result

    # Under Dataset.map, AutoGraph would give each lambda new code, by which `once` could not know it.
    @tf.autograph.experimental.do_not_convert  # type: ignore[untyped-decorator]
    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if self._start is None:
            raise RuntimeError(f"{self._function.__qualname__}.build(...) must come before the first call")
        store, naming = self._start
        with _entered(store=store, naming=naming.fork(), visit=_Visit(self._recorded, replaying=True)):
            return self._function(*args, **kwargs)
