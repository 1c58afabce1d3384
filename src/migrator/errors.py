"""Failures that are the user's to mend, and so are shown without a traceback."""


class UsageError(Exception):
    """A path, option, configuration file or baseline is wrong."""


class SourceError(Exception):
    """A file can't be read or parsed."""

    code = "MG901"

    def __init__(self, message: str, line: int = 1, column: int = 1) -> None:
        super().__init__(message, line, column)
        self.message, self.line, self.column = message, line, column


class LimitError(SourceError):
    """A file is larger or more deeply nested than the documented limits."""

    code = "MG902"


class RenderError(Exception):
    """A new text can't be stored in its file's format."""
