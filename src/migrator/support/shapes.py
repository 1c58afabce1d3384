"""Sizes of axes, which TensorFlow 2 gives as plain numbers."""

from typing import Any


class Dimension(int):
    """A known size. An unknown one is None, as it is in a shape."""

    def __new__(cls, value: Any) -> Any:
        return None if value is None else super().__new__(cls, value)

    @property
    def value(self) -> int:
        return int(self)
