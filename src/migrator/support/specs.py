"""Descriptions of a step's inputs, and stand-ins for the inputs that a call leaves out."""

from typing import Any

import tensorflow as tf

from .lineage import _variables_behind
from .nests import _map_nest
from .shapes import whole_sizes
from .store import _context

_named_inputs: dict[str, Any] = {}


class _Distinct:
    """Two inputs of the same shape and dtype are still two keys in a dict."""

    shape: Any
    default: Any = None
    known_value: Any = None
    label: str | None = None

    def __eq__(self, other: object) -> bool:
        return self is other

    def __ne__(self, other: object) -> bool:
        return self is not other

    def __hash__(self) -> int:
        return id(self)

    def get_shape(self) -> Any:
        return self.shape


class _InputSpec(_Distinct, tf.TensorSpec):  # type: ignore[misc]
    __iter__ = None

    def __getitem__(self, key: Any) -> Any:
        """The spec of a slice, for code that looks at its shape."""
        whole = tf.TensorSpec(self.shape, self.dtype)
        part = tf.function(lambda tensor: tensor[key], autograph=False).get_concrete_function(whole).outputs[0]
        return _InputSpec(part.shape, part.dtype)

    def __repr__(self) -> str:
        return repr(tf.TensorSpec(self.shape, self.dtype, self.name))


class _SparseInputSpec(_Distinct, tf.SparseTensorSpec):  # type: ignore[misc]
    pass


def input_spec(dtype: Any, shape: Any = None, name: str | None = None, default: Any = None) -> Any:
    """Describes an input of a step. `default` is its value in a call that doesn't give it."""
    spec = _InputSpec(whole_sizes(shape), tf.convert_to_tensor(default).dtype if dtype is None else dtype, name)
    spec.default, spec.label = default, name
    if name:
        _named_inputs[name] = spec
    return spec


def input_named(name: str) -> Any:
    """The latest spec of this name, for an input that the program keeps in no variable and feeds by name."""
    return _named_inputs[name]


def sparse_input_spec(dtype: Any, shape: Any = None, name: str | None = None) -> Any:
    """Describes an input that is given as (indices, values, dense_shape)."""
    if shape is not None:
        sizes = tf.get_static_value(shape) if tf.is_tensor(shape) else shape
        shape = [None if size is None or size < 0 else int(size) for size in sizes]
    spec = _SparseInputSpec(shape, dtype)
    spec.label = name
    return spec


def _marks(tensor: Any) -> dict[Any, Any]:
    """Notes on a tensor that go with it from one block's build to the next."""
    marks: dict[Any, Any] = vars(tensor).setdefault("marks", {})
    return marks


def loosely_shaped(tensor: Any, shape: Any) -> Any:
    """The tensor, for which a step may be given any value of this shape, whatever sizes its own has."""
    tensor = tf.identity(tensor)
    if tf.is_symbolic_tensor(tensor):
        _marks(tensor)["shape"] = tf.TensorShape(shape)
    return tensor


def _spec_of(value: Any) -> Any:
    """The spec of a tensor that is about to outlive its trace. Anything else is returned as it is."""
    if isinstance(value, tf.SparseTensor) and tf.is_symbolic_tensor(value.values):
        sparse: Any = _SparseInputSpec(value.shape, value.dtype)
        sparse.variables_behind = _variables_behind(value.values)
        return sparse
    if not tf.is_symbolic_tensor(value):
        return value
    spec = input_spec(value.dtype, _marks(value).get("shape", value.shape))
    spec.variables_behind, spec.marks = _variables_behind(value), _marks(value)
    if value.dtype.is_integer and value.shape.rank in (0, 1):
        spec.known_value = tf.get_static_value(value)  # later shapes may be computed from it
    return spec


def _is_sparse(spec: Any) -> bool:
    return isinstance(spec, (tf.SparseTensorSpec, tf.SparseTensor))


def _is_input(spec: Any) -> bool:
    return isinstance(spec, (tf.TensorSpec, tf.Tensor, tf.Variable)) or _is_sparse(spec)


def _components(spec: Any) -> list[Any]:
    """The plain specs of the dense tensors that make up an input."""
    if not _is_sparse(spec):
        return [tf.TensorSpec(spec.shape, spec.dtype)]
    rank = spec.shape.rank
    return [tf.TensorSpec([None, rank], tf.int64), tf.TensorSpec([None], spec.dtype), tf.TensorSpec([rank], tf.int64)]


def _assemble(spec: Any, tensors: list[Any]) -> Any:
    if not _is_sparse(spec):
        return tensors[0]
    sparse = tf.SparseTensor(*tensors)
    if not tf.executing_eagerly():
        sparse.set_shape(spec.shape)
    return sparse


def _unfed_leaf(spec: Any) -> Any:
    if not _is_input(spec):
        return spec
    step = _context.step
    if tf.executing_eagerly():
        shape = [1 if size is None else size for size in spec.shape] if spec.shape.rank else []
        if shape and spec.shape[0] is None and step is not None:
            shape[0] = step.batch_size
        zeros = tf.zeros(shape or [1, 1] if _is_sparse(spec) else shape, spec.dtype)
        return tf.sparse.from_dense(zeros) if _is_sparse(spec) else zeros
    # The bytes are no tensor, so these ops fail if they are ever run.
    tensors = [tf.ensure_shape(tf.io.parse_tensor("unfed", part.dtype), part.shape) for part in _components(spec)]
    if step is not None:
        label = getattr(spec, "label", None) or f"of dtype {spec.dtype.name} and shape {spec.shape}"
        step.unfed.update({tensor.op: label for tensor in tensors})
    return _assemble(spec, tensors)


def unfed(spec: Any) -> Any:
    """A stand-in for an input that was not given. It is an error for a result of the step to depend on it."""
    return _map_nest(_unfed_leaf, spec)
