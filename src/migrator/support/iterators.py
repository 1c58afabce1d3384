"""An iterator that can start again, on the same dataset or another, without retracing the steps that read it."""

import contextlib
from typing import Any

import tensorflow as tf

from .lifting import _lift
from .store import _building, _context, first_call, once

_named_iterators: list[Any] = []


def output_types(dataset: Any) -> Any:
    """The dtypes of a dataset's, or an iterator's, elements."""
    return tf.nest.map_structure(lambda spec: spec.dtype, dataset.element_spec)


def output_shapes(dataset: Any) -> Any:
    """The shapes of a dataset's, or an iterator's, elements."""
    return tf.nest.map_structure(lambda spec: spec.shape, dataset.element_spec)


def output_classes(dataset: Any) -> Any:
    """The classes of a dataset's, or an iterator's, elements."""
    return tf.nest.map_structure(lambda spec: spec.value_type, dataset.element_spec)


def no_read_ahead() -> Any:
    """Options under which a dataset makes each element when it is asked for, and so sees the state of that moment."""
    options = tf.data.Options()
    options.experimental_optimization.inject_prefetch = False
    options.experimental_optimization.map_parallelization = False
    return options


def _element_spec(types: Any, shapes: Any, classes: Any) -> Any:
    def inner(key: Any) -> Any:
        return _element_spec(types[key], *(None if nest is None else nest[key] for nest in (shapes, classes)))

    if isinstance(types, dict):
        return {key: inner(key) for key in types}
    if isinstance(types, (list, tuple)):
        parts = [inner(index) for index in range(len(types))]
        return type(types)(*parts) if hasattr(types, "_fields") else tuple(parts)
    return (tf.SparseTensorSpec if classes is tf.SparseTensor else tf.TensorSpec)(shapes, types)


class DataIterator:
    """Reads a dataset one element at a time. At the end, get_next raises tf.errors.OutOfRangeError."""

    def __init__(self, dataset: Any = None, element_spec: Any = None, named: Any = None) -> None:
        # The code that stays holds the iterator of the build, and a step restarts it with the dataset of the replay.
        self._latest: list[Any] = once(lambda: [None])
        self._latest[0] = dataset
        self.element_spec = dataset.element_spec if element_spec is None else element_spec
        parts = tf.nest.flatten(self.element_spec, expand_composites=True)
        self._flat = {"output_types": [part.dtype for part in parts], "output_shapes": [part.shape for part in parts]}
        if named is None:
            self._handle = once(lambda: tf.raw_ops.AnonymousIteratorV3(**self._flat))
        else:
            self._handle = tf.raw_ops.IteratorFromStringHandleV2(string_handle=named, **self._flat)
        if dataset is not None and first_call():
            source = self._source(dataset)
            # A dataset that is made from a step's inputs waits for restart.
            with contextlib.suppress(ValueError), tf.init_scope():
                tf.raw_ops.MakeIterator(dataset=_lift(source, {}), iterator=self._handle)

    @classmethod
    def from_structure(
        cls, output_types: Any, output_shapes: Any = None, shared_name: Any = None, output_classes: Any = None
    ) -> "DataIterator":
        """An iterator that has no dataset until restart gives it one."""
        return cls(element_spec=_element_spec(output_types, output_shapes, output_classes))

    @classmethod
    def from_string_handle(
        cls, string_handle: Any, output_types: Any, output_shapes: Any = None, output_classes: Any = None
    ) -> "DataIterator":
        """The iterator whose string_handle() this is. In a step, it may be another at each call."""
        return cls(element_spec=_element_spec(output_types, output_shapes, output_classes), named=string_handle)

    def string_handle(self, name: Any = None) -> Any:
        """A string that names this iterator, which from then on is never freed."""
        _named_iterators.append(self)
        with tf.init_scope():
            return tf.raw_ops.IteratorToStringHandle(resource_handle=self._handle)

    @property
    def output_types(self) -> Any:
        return output_types(self)

    @property
    def output_shapes(self) -> Any:
        return output_shapes(self)

    @property
    def output_classes(self) -> Any:
        return output_classes(self)

    @staticmethod
    def _source(dataset: Any) -> Any:
        if not all(isinstance(spec, tf.TensorSpec) for spec in tf.nest.flatten(dataset.element_spec)):
            dataset = dataset.map(lambda *element: tuple(tf.nest.flatten(element, expand_composites=True)))
        return tf.data.experimental.to_variant(dataset)

    def restart(self, dataset: Any = None) -> Any:
        """Goes to the start of `dataset`, or of the one that the iterator was made with."""
        if _building():
            return tf.no_op()
        source = self._source(self._latest[0] if dataset is None else dataset)
        return tf.raw_ops.MakeIterator(dataset=source, iterator=self._handle)

    def get_next(self, name: Any = None) -> Any:
        parts = tf.raw_ops.IteratorGetNext(iterator=self._handle, **self._flat)
        if _context.step is not None and _context.step.tape is not None:
            _context.step.tape.watch([part for part in parts if part.dtype.is_floating])
        return tf.nest.pack_sequence_as(self.element_spec, list(parts), expand_composites=True)


def get_output_classes(dataset_or_iterator: Any) -> Any:
    return output_classes(dataset_or_iterator)


def get_output_shapes(dataset_or_iterator: Any) -> Any:
    return output_shapes(dataset_or_iterator)


def get_output_types(dataset_or_iterator: Any) -> Any:
    return output_types(dataset_or_iterator)
