"""Files, diagnostics and exit statuses, the same for every command."""

import os
import stat
import sys

from wavec.errors import CompileError, Error, InternalError, UsageError

BAD_INPUT = 1
BAD_USAGE = 2
WRONG_CODE = 3
OUR_FAULT = 70
_EXCERPT_REACH = 80  # characters on either side of the caret
_BAR_WIDTH = 30


def display_name(path: str) -> str:
    return "<stdin>" if path == "-" else path


def read_input(path: str) -> bytes:
    if path == "-":
        return sys.stdin.buffer.read()
    try:
        with open(path, "rb") as file:
            return file.read()
    except OSError as error:
        raise Error(f"cannot read {path}: {error.strerror}") from None


def write_output(path: str, content: bytes) -> None:
    """A file either keeps its old content or gets all of the new."""
    if path == "-":
        sys.stdout.buffer.write(content)
        return
    try:
        if os.path.exists(path) and not os.path.isfile(path):  # a device or a pipe must not be replaced
            with open(path, "wb") as file:
                file.write(content)
        else:
            _replace(os.path.realpath(path), content)
    except OSError as error:
        raise Error(f"cannot write {path}: {error.strerror}") from None


def _replace(path: str, content: bytes) -> None:
    temporary = os.path.join(os.path.dirname(path), f".wavec-{os.urandom(6).hex()}")
    try:
        with open(temporary, "xb") as file:
            file.write(content)
        if os.path.exists(path):
            os.chmod(temporary, stat.S_IMODE(os.stat(path).st_mode))
        os.replace(temporary, path)
    finally:
        if os.path.exists(temporary):
            os.remove(temporary)


def default_output(path: str, suffix: str) -> str:
    """Beside the input, as llc has it."""
    if path == "-":
        return path
    output = os.path.splitext(path)[0] + suffix
    return path + suffix if output == path else output


def report(error: Error) -> int:
    """Print the error and return its exit status."""
    if isinstance(error, CompileError) and error.line:
        print(f"{error}\n{_excerpt(error.source_line, error.column - 1)}", file=sys.stderr)
    elif isinstance(error, InternalError):
        if os.environ.get("WAVEC_TRACEBACK"):
            sys.excepthook(type(error), error, error.__traceback__)
        print(f"wavec: {error}", file=sys.stderr)
    else:
        print(f"wavec: error: {error.message if isinstance(error, CompileError) else error}", file=sys.stderr)
    return BAD_USAGE if isinstance(error, UsageError) else OUR_FAULT if isinstance(error, InternalError) else BAD_INPUT


def _excerpt(line: str, column: int) -> str:
    start = max(column - _EXCERPT_REACH, 0)
    shown = "".join(c if c.isprintable() or c == "\t" else "?" for c in line[start : column + _EXCERPT_REACH])
    indent = "".join(c if c == "\t" else " " for c in shown[: column - start])
    return f"{shown}\n{indent}^"


def show_progress(done: int, total: int) -> None:
    if sys.stderr.isatty():
        bar = f"[{'#' * (_BAR_WIDTH * done // total):{_BAR_WIDTH}}] {done}/{total}" if done < total else ""
        print(f"\x1b[K{bar}\r", end="", file=sys.stderr, flush=True)
