"""Turns TensorFlow 1 programs into native TensorFlow 2. The library interface is `migrator.api`."""

__version__ = "0.1.0"
