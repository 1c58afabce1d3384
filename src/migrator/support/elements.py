"""Specs for the elements of an input pipeline."""

from typing import Any

import tensorflow as tf

from .specs import input_spec, sparse_input_spec


def specs_of(elements: Any) -> Any:
    """Describes one element of a dataset or iterator, for building the blocks that take it."""

    def describe(spec: Any) -> Any:
        is_sparse = isinstance(spec, tf.SparseTensorSpec)
        return sparse_input_spec(spec.dtype) if is_sparse else input_spec(spec.dtype, spec.shape)

    return tf.nest.map_structure(describe, elements.element_spec)


def with_get_next(dataset: Any) -> Any:
    """For a dataset that is batched in one mode, and that steps take single elements from in another."""
    dataset.get_next = iter(dataset).get_next
    return dataset
