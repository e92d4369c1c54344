"""The errors that wavec raises."""

import os


class Error(Exception):
    """The base of every error that wavec raises."""


class UsageError(Error):
    """An unknown chip, flag or pass, or another request that makes no sense."""


class CompileError(Error):
    """Input that is invalid or that wavec cannot compile.

    Passes give a byte `position`; `locate` turns it into a line and column where the text is known.
    """

    def __init__(self, message: str, position: int = 0) -> None:
        super().__init__(message, position)
        self.message = message
        self.position = position
        self.file = "<input>"
        self.line = 0
        self.column = 0
        self.source_line = ""

    def locate(self, file: str, text: bytes) -> CompileError:
        start = text.rfind(b"\n", 0, self.position) + 1
        self.file = file
        self.line = text.count(b"\n", 0, start) + 1
        self.column = len(text[start : self.position].decode(errors="replace")) + 1
        self.source_line = text[start:].partition(b"\n")[0].decode(errors="replace").rstrip()
        return self

    def __str__(self) -> str:
        return f"{self.file}:{self.line}:{self.column}: error: {self.message}"


class InternalError(Error):
    """A fault of wavec's own, such as a pass that breaks an invariant."""


def internal_error(error: Exception, place: str, advice: str = "") -> InternalError:
    """The report of an exception that nothing was meant to raise."""
    what = str(error) if isinstance(error, InternalError) else f"{type(error).__name__}: {error}"
    traceback = error.__traceback__
    while traceback is not None and traceback.tb_next is not None:
        traceback = traceback.tb_next
    if traceback is not None:
        what += f" ({os.path.basename(traceback.tb_frame.f_code.co_filename)}:{traceback.tb_lineno})"
    report = InternalError(f"internal compiler error in {place}: {what}{advice}")
    report.__cause__ = error
    return report


class LaunchError(Error):
    """A code object, argument or launch shape that cannot be run."""


class KernelFault(Error):
    """The running kernel did something that is wrong on hardware."""
