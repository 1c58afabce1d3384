"""The base of an optimizer that writes its whole update itself, as BERT's does."""

from .optimizers import _Optimizer

Optimizer = _Optimizer
