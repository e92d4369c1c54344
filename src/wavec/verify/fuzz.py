"""Checks the compiler on random kernels."""

import signal
from collections.abc import Callable
from typing import NamedTuple

from wavec.api import compile_text
from wavec.errors import CompileError, Error, InternalError, UsageError
from wavec.options import Options
from wavec.verify.check import check_text
from wavec.verify.search import DIFFERS, Request

# One chip of each kind that the compiler tells apart, with its features.
_CHIPS = (
    *[(f"gfx{number}", "") for number in "600 700 803 900 908 90a 942 950 1010 1030 1100 1150 1201".split()],  # noqa: SIM905
    *[(chip, "+wavefrontsize64") for chip in ("gfx1010", "gfx1030", "gfx1100", "gfx1201")],
)
# The llc-style flags that the seeds take in turn. Every fifth is unoptimised; so, in time, is every chip.
ROTATION = [
    {"mcpu": chip, "mattr": features, "O": "2" if turn % 5 else "0"} for turn, (chip, features) in enumerate(_CHIPS * 5)
]
_ENDLESS = "compiling does not end"
_LEAST_SECONDS, _BYTES_PER_SECOND = 2, 5000  # of processor time
# Gives another compiler's object for a text.
Compiler = Callable[[bytes], bytes]


class Failure(NamedTuple):
    kind: str  # "wrong", "crash", "refused" or "not judged"
    cause: str  # the same for failures that are likely to be one fault
    message: str


def find_failure(text: bytes, options: Options, request: Request, compiler: Compiler | None = None) -> Failure | None:
    try:
        report = check_text(text, options, request, compiler(text) if compiler else _compile_in_time(text, options))
    except InternalError as error:
        message = str(error).partition(" `wavec reduce")[0]
        return Failure("crash", _ENDLESS if _ENDLESS in message else _without_numbers(message), message)
    except CompileError as error:
        return Failure("refused", _without_numbers(error.message), str(error))
    except UsageError:
        raise
    except Error as error:
        return Failure("not judged", _without_numbers(str(error)), str(error))
    for verdict in report.verdicts:
        if verdict.outcome == DIFFERS:
            is_value = "the IR gives" in verdict.detail
            return Failure("wrong", "a value differs" if is_value else "the emulator objects", str(verdict))
    return (
        None if report else Failure("not judged", _without_numbers(str(report).rpartition("judged: ")[2]), str(report))
    )


def _compile_in_time(text: bytes, options: Options) -> bytes:
    """Turns an endless loop into an internal error. It needs the main thread."""

    def interrupt(*_: object) -> None:
        raise InternalError(_ENDLESS)

    previous = signal.signal(signal.SIGPROF, interrupt)
    signal.setitimer(signal.ITIMER_PROF, _LEAST_SECONDS + len(text) / _BYTES_PER_SECOND)
    try:
        return compile_text(text, options).object()
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
        signal.signal(signal.SIGPROF, previous)


def _without_numbers(message: str) -> str:
    """Registers and values are renumbered as a file shrinks. Of an internal error, its place in wavec stays."""
    text, bracket, place = message.rpartition(" (") if message.endswith(").") else (message, "", "")
    return (
        "".join(character for character in text.partition("\n")[0] if not character.isdigit())[:100] + bracket + place
    )
