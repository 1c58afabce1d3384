"""Command-line flags that need no parsing first."""

import sys
from typing import Any

from absl import app, flags


class _LazyFlags:
    """absl's FLAGS, which parses the command line when first read, and ignores the flags that it doesn't know."""

    def __init__(self) -> None:
        vars(self)["__wrapped"] = flags.FLAGS  # Programs list their flags through this key.

    def __getattr__(self, name: str) -> Any:
        if not hasattr(flags.FlagValues, name):  # A method, such as flag_values_dict, parsed nothing.
            self._parse_flags()
        return getattr(flags.FLAGS, name)

    def _parse_flags(self) -> None:
        if not flags.FLAGS.is_parsed():
            flags.FLAGS(sys.argv, known_only=True)

    def __delattr__(self, name: str) -> None:
        delattr(flags.FLAGS, name)

    def __setattr__(self, name: str, value: Any) -> None:
        setattr(flags.FLAGS, name, value)

    def __call__(self, argv: list[str], known_only: bool = False) -> Any:
        return flags.FLAGS(argv, known_only)

    def __getitem__(self, name: str) -> Any:
        return flags.FLAGS[name]

    def __setitem__(self, name: str, flag: Any) -> None:
        flags.FLAGS[name] = flag

    def __iter__(self) -> Any:
        return iter(flags.FLAGS)

    def __len__(self) -> int:
        return len(flags.FLAGS)

    def __dir__(self) -> list[str]:
        return dir(flags.FLAGS)

    def __str__(self) -> str:
        return str(flags.FLAGS)


LAZY_FLAGS = _LazyFlags()


def run_app(main: Any = None, argv: list[str] | None = None) -> None:
    """absl's app.run, except that `main` gets the flags that aren't defined, and defaults to the script's own."""
    app.run(main or sys.modules["__main__"].main, argv, lambda given: flags.FLAGS(given, known_only=True))
