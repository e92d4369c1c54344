"""The flags of every command but `wavec compile`."""

import argparse
import re
from typing import Any, NoReturn

from wavec.cli.llc_flags import REPORT_FLAGS, parse_flags, unknown_flag
from wavec.errors import UsageError

COMPILE_FLAGS = "It also takes the flags of `wavec compile`, such as --mcpu, -mattr, -O and -denormal-fp-math."
_ONLY_FOR_COMPILE = ("o", "x", "stop-after", "run-pass", *REPORT_FLAGS)
_NEGATIVE_NUMBER = re.compile(r"-(\.?\d|inf$|nan$)")


class Parser(argparse.ArgumentParser):
    """Raises UsageError, suggests the nearest flag, and takes numbers such as -1e3 for values."""

    def __init__(self, command: str, description: str, usage: str | None = None, epilog: str | None = None) -> None:
        self.flags: list[str] = []
        super().__init__(f"wavec {command}", usage, description, epilog, allow_abbrev=False)

    def add_argument(self, *names: str, **settings: Any) -> argparse.Action:
        self.flags += [name for name in names if name.startswith("-")]
        return super().add_argument(*names, **settings)

    def error(self, message: str) -> NoReturn:
        raise UsageError(f"{message}; see `{self.prog} --help`")

    def read(self, arguments: list[str]) -> argparse.Namespace:
        given, rest = self.parse_known_intermixed_args(_shielded(arguments))
        for word in rest:
            if word.startswith("-"):
                raise unknown_flag(word, self.flags)
            self.error(f"'{word}' is one argument too many")
        return given

    def read_with_compile_flags(self, arguments: list[str]) -> tuple[argparse.Namespace, dict[str, str], list[str]]:
        """The command's own flags, those of `wavec compile`, and the inputs."""
        given, rest = self.parse_known_args(_shielded(arguments))
        flags, inputs = parse_flags(rest, tuple(self.flags))
        for name in _ONLY_FOR_COMPILE:
            if name in flags:
                raise UsageError(f"{self.prog} does not take -{name}")
        return given, flags, inputs

    def read_with_file(self, arguments: list[str]) -> tuple[argparse.Namespace, dict[str, str], str]:
        given, flags, inputs = self.read_with_compile_flags(arguments)
        if len(inputs) != 1:
            raise UsageError(f"{self.prog} takes one file, or - for standard input")
        return given, flags, inputs[0]


def _shielded(arguments: list[str]) -> list[str]:
    """argparse takes a word for a value if it starts with a space, which `int` and `float` pass over."""
    return [" " + word if _NEGATIVE_NUMBER.match(word) else word for word in arguments]
