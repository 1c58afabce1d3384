"""What code that was copied out of TensorFlow uses to mark its old names."""

from collections.abc import Callable
from typing import Any


def deprecated(date: Any, instructions: str, warn_once: bool = True, **values: Any) -> Callable[[Any], Any]:
    """Leaves a function as it is. TensorFlow 1 also logged the instructions."""
    return lambda function: function


def deprecated_args(date: Any, instructions: str, *names: Any, **kwargs: Any) -> Callable[[Any], Any]:
    return deprecated(date, instructions)


def argument_by_either_name(new_name: str, new_value: Any, old_name: str, old_value: Any) -> Any:
    if old_value is not None and new_value is not None:
        raise ValueError(f"Cannot specify both '{old_name}' and '{new_name}'")
    return new_value if old_value is None else old_value
