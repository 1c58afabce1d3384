"""Steps: tf.functions that take and return NumPy values."""

import functools
import inspect
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import numpy as np
import tensorflow as tf

from .nests import _leaves, _map_nest, _pack
from .overrides import with_values
from .pruning import _unneeded_ops, _without_ops
from .results import _dense_parts, to_numpy
from .seeds import _seed_trace
from .specs import _assemble, _components, _is_input, _is_sparse, unfed
from .store import _context, _entered, _Naming, _naming, _start_tensorflow, _StepCall, current_store

_tracing = threading.RLock()
_latest_traces: dict[str, Any] = {}  # The graph of each step, by its name.
_runs_eagerly = tf.config.functions_run_eagerly


def _spread(spec: Any, value: Any, into: list[Any]) -> None:
    """Appends the part of `value` that goes with each leaf of `spec`; None where there is none."""
    if isinstance(spec, dict):
        for key in spec:
            _spread(spec[key], None if value is None else value.get(key), into)
    elif isinstance(spec, (list, tuple)):
        while isinstance(value, (list, tuple)) and len(value) == 1 < len(spec) and isinstance(value[0], (list, tuple)):
            value = value[0]  # A feed was matched by its leaves, so a state could stay in the list that fetched it.
        if value is not None and len(value) != len(spec):
            raise ValueError(f"Cannot feed {len(value)} values for a structure of {len(spec)} inputs")
        for index, part in enumerate(spec):
            _spread(part, None if value is None else value[index], into)
    else:
        into.append(value if _is_input(spec) else None)


def _as_given(spec: Any) -> Any:
    return spec.given_as if isinstance(spec, tf.Tensor) and hasattr(spec, "given_as") else spec


def _caster(spec: Any) -> Callable[[Any], Any]:
    numpy_dtype, dtype_code = spec.dtype.as_numpy_dtype, spec.dtype.as_datatype_enum
    with tf.init_scope():
        eager_tensor = type(tf.constant(0))  # several times quicker to call than tf.constant
    accepted: set[tuple[int, ...]] = set()

    def cast(value: Any) -> Any:
        try:
            array = np.array(value, numpy_dtype)  # a copy, because the tensor shares its memory
        except ValueError:
            if not isinstance(value, (list, tuple)) or not any(map(np.isscalar, value)):
                raise
            # Among numbers, NumPy used to take an array of one element for a number.
            array = np.array([np.squeeze(member) for member in value], numpy_dtype)
        if array.shape not in accepted:
            if not spec.shape.is_compatible_with(array.shape):
                raise ValueError(f"Cannot feed value of shape {array.shape} for an input of shape {spec.shape}")
            accepted.add(array.shape)
        return eager_tensor(array, "", dtype_code)

    return cast


def _filler(layout: Any) -> Callable[[Iterator[Any]], Any]:
    """A function that rebuilds `layout` with the values of a call's outputs in the place of its tensors."""
    if isinstance(layout, tf.Tensor):
        return lambda outputs: next(outputs).numpy()
    if type(layout) in (list, tuple):
        kind, parts = type(layout), [_filler(part) for part in layout]
        return lambda outputs: kind([fill(outputs) for fill in parts])
    if not isinstance(layout, (dict, list, tuple)):
        return lambda outputs: layout
    fillers = [_filler(leaf) for leaf in _leaves(layout)]
    return lambda outputs: _pack(layout, [fill(outputs) for fill in fillers])


class _Step:
    """A function, traced once for each combination of the inputs that calls give."""

    def __init__(self, function: Callable[..., Any], specs: list[Any]) -> None:
        functools.update_wrapper(self, function)
        specs = _map_nest(_as_given, specs)
        self._function, self._specs = function, specs
        self._signature = inspect.signature(function)
        if len(self._signature.parameters) != len(specs):
            raise TypeError(f"{function.__qualname__} needs one spec for each parameter, but has {len(specs)}")
        self._inputs = _leaves(specs)
        self._parts = [_components(spec) if _is_input(spec) else [] for spec in self._inputs]
        self._casters = [[_caster(part) for part in parts] for parts in self._parts]
        self._input_ids = {id(spec) for spec in self._inputs if _is_input(spec)}
        self._is_flat = all(map(_is_input, specs))
        naming = _naming().fork()
        self._store, self._naming = current_store(), _Naming(naming.prefix, naming.scope, naming.arg_scope)
        self._traces: dict[tuple[bool, ...], Callable[[list[Any]], Any]] = {}

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        if _context.step is not None:
            return self._function(*args, **kwargs)
        if kwargs or len(args) != len(self._specs):
            bound = self._signature.bind_partial(*args, **kwargs)
            bound.apply_defaults()
            args = tuple(bound.arguments.get(name) for name in self._signature.parameters)
        if self._is_flat:
            return self._call(args)
        values: list[Any] = []
        _spread(self._specs, args, values)
        return self._call(values)

    def build(self, *args: Any, **kwargs: Any) -> Any:
        """Builds the block that this step was made of."""
        return self._function.build(*args, **kwargs)  # type: ignore[attr-defined]

    def with_inputs(self, mapping: Mapping[Any, Any] | None) -> Any:
        """Calls the step with a dict whose keys are specs, tuples of specs, variables, or names such as 'x:0'."""
        given: dict[Any, Any] = {}
        overrides = []
        for key, value in (mapping or {}).items():
            if id(key) in self._input_ids:
                given[id(key)] = value
                continue
            if isinstance(key, str):
                given[key] = value
                continue
            if isinstance(key, tf.Variable):
                overrides.append((key, value))
                continue
            key = _map_nest(_as_given, key.deref() if hasattr(key, "deref") else key)
            parts: list[Any] = []
            _spread(key, value, parts)
            for spec, part in zip(_leaves(key), parts, strict=True):
                given[id(spec)] = part
                if type(spec) is tf.TensorSpec and not any(spec is known for known in self._inputs):
                    given[spec] = part

        def find(spec: Any) -> Any:
            if id(spec) not in self._input_ids:
                return None
            if id(spec) in given:
                return given[id(spec)]
            if type(spec) is tf.TensorSpec:
                return given.get(spec, given.get(f"{spec.name}:0"))
            return given.get(f"{getattr(spec, 'label', None)}:0")

        values = [find(spec) for spec in self._inputs]
        return with_values(overrides, lambda: self._call(values)) if overrides else self._call(values)

    def _call(self, values: Sequence[Any]) -> Any:
        tensors = []
        for value, casters in zip(values, self._casters, strict=True):
            if value is None:
                continue
            if len(casters) == 1:
                tensors.append(casters[0](value))
            else:
                parts = _dense_parts(value)
                tensors += [cast(part) for cast, part in zip(casters, parts, strict=True)]
        given = tuple([value is not None for value in values])
        if _runs_eagerly() and not hasattr(self._function, "stays_traced"):
            return self._call_eagerly(given, tensors)
        if given not in self._traces:
            with _tracing:
                if not self._traces and hasattr(self._function, "shared_traces"):
                    self._traces = self._function.shared_traces(self._specs)
                if given not in self._traces:
                    self._traces[given] = self._trace(given)
        return self._traces[given](tensors)

    def _apply(self, given: tuple[bool, ...], tensors: list[Any], call: _StepCall) -> Any:
        """Calls the function on the given tensors, with defaults or stand-ins for the rest."""
        remaining, inputs = iter(tensors), iter(zip(given, self._parts, strict=True))
        declared = zip(self._signature.parameters.values(), self._specs, strict=True)
        computed = {id(leaf) for parameter, spec in declared if parameter.default is None for leaf in _leaves(spec)}
        first: dict[Any, Any] = {}  # An input that is also in a list has to be one tensor there, for its gradient.

        def fill(spec: Any) -> Any:
            is_given, parts = next(inputs)
            if not parts:
                return spec
            tensor = _assemble(spec, [next(remaining) for _ in parts]) if is_given else left_out(spec)
            return first.setdefault((id(spec), is_given), tensor)

        def left_out(spec: Any) -> Any:
            default = getattr(spec, "default", None)
            if default is not None:
                return tf.convert_to_tensor(default if tf.is_tensor(default) else _caster(spec)(default))
            if id(spec) in computed and getattr(spec, "marks", {}).get("is_zeros"):
                return tf.zeros(spec.shape, spec.dtype)
            has_value = tf.is_tensor(spec) and not _is_sparse(spec) and not tf.is_symbolic_tensor(spec)
            return spec if has_value else unfed(spec)

        with _entered(store=self._store, naming=self._naming.fork(), visit=None, step=call, building=False):
            arguments = _map_nest(fill, self._specs)
            by_spec = dict(zip(map(id, self._inputs), _leaves(arguments), strict=True))
            flags = _pack(self._specs, list(given))
            for index, parameter in enumerate(self._signature.parameters.values()):
                is_left_out = any(map(_is_input, _leaves(self._specs[index]))) and not any(_leaves(flags[index]))
                if parameter.default is None and is_left_out:
                    arguments[index] = None
            with _entered(inputs=by_spec):
                result = self._function(*arguments)
        for finish in call.at_end:
            finish()
        return result

    def _call_eagerly(self, given: tuple[bool, ...], tensors: list[Any]) -> Any:
        specs = [part for is_given, parts in zip(given, self._parts, strict=True) if is_given for part in parts]
        batches = [len(t) for t, spec in zip(tensors, specs, strict=True) if spec.shape.rank and spec.shape[0] is None]
        before = {id(var): var.read_value() for var in self._store.variables.values()}
        with tf.GradientTape(persistent=True) as tape:
            tape.watch([t for t in [*tensors, *self._store.variables.values()] if t.dtype.is_floating])
            result = self._apply(given, tensors, _StepCall({}, {}, tape, batches[0] if batches else 1, before))
        return to_numpy(result)

    def _trace(self, given: tuple[bool, ...]) -> Callable[[list[Any]], Any]:
        specs = [part for is_given, parts in zip(given, self._parts, strict=True) if is_given for part in parts]
        _start_tensorflow()
        layout: Any = None
        unneeded: set[str] = set()

        def step(*tensors: Any) -> list[Any]:
            nonlocal layout, unneeded
            _seed_trace()
            call = _StepCall()
            result = self._apply(given, list(tensors), call)
            layout = _map_nest(_dense_parts, result)  # reads the variables, after the updates
            outputs = [leaf for leaf in _leaves(layout) if isinstance(leaf, tf.Tensor)]
            ops = [leaf for leaf in _leaves(result) if isinstance(leaf, tf.Operation)]
            unneeded = _unneeded_ops(tf.no_op(), [*filter(tf.is_symbolic_tensor, outputs), *ops], call.unfed)
            return outputs

        step.__name__ = self._function.__name__.strip("<>")
        whole = tf.function(step, autograph=False).get_concrete_function(*specs)
        traced = _without_ops(whole, unneeded, specs) if unneeded else whole
        _latest_traces[step.__name__] = traced.graph
        # Calling the concrete function itself would match the arguments to its signature all over again.
        function, captured, fill = traced.inference_fn, traced.captured_inputs, _filler(layout)
        execute, name, count = function._bound_context.call_function, function.name, len(traced.outputs)

        def call(tensors: list[Any], keep_alive: Any = (whole, traced)) -> Any:
            return fill(iter(execute(name, tensors + captured, count) or ()))

        return call


def step_function(*specs: Any) -> Callable[[Callable[..., Any]], _Step]:
    """Makes a step of a function. Takes a spec, or a nest of them, for each parameter.

    Arguments are cast to their specs' dtypes, and results come back as NumPy values in the same structure.
    Where a plain value stands in the place of a spec, the parameter always gets that value.
    Inside another step it is a plain function of tensors.
    """
    return lambda function: _Step(function, list(specs))


def step_method(specs: Callable[[Any], Any] = lambda self: []) -> Callable[[Callable[..., Any]], Any]:
    """step_function for a method. `specs` takes the instance and returns the list of specs."""

    def decorate(method: Callable[..., Any]) -> Any:
        key = f"_step_{method.__qualname__}"

        def bind(instance: Any) -> Any:
            if key not in vars(instance):
                starts = [getattr(value, "_start", None) for name, value in vars(instance).items() if "_block_" in name]
                store = next((start[0] for start in starts if start), current_store())
                with _entered(store=store, naming=_Naming()):
                    vars(instance).setdefault(key, _Step(method.__get__(instance), list(specs(instance))))
            return vars(instance)[key]

        return property(bind, doc=method.__doc__)

    return decorate
