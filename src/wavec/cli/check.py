"""`wavec check`: compare the IR's meaning with the machine code's."""

from __future__ import annotations

import argparse

from wavec.api import declared_processor
from wavec.cli.compile import make_options
from wavec.cli.console import display_name, read_input
from wavec.cli.llc_flags import parse_flags
from wavec.cli.run import load_array, parse_shape, parse_value
from wavec.errors import UsageError
from wavec.verify.check import check_text, make_request
from wavec.verify.search import Request

COMPILE_FLAGS = "It also takes the flags of `wavec compile`, such as --mcpu, -mattr, -O and -denormal-fp-math."


def main(arguments: list[str]) -> int:
    parser = new_parser("check", "Compare the IR, interpreted, with its machine code on the emulator.")
    parser.epilog = f"{COMPILE_FLAGS} Exit status: 0 if they agree, 3 if the code is wrong, 1 if it cannot be judged."
    parser.add_argument("--against", metavar="FILE", help="judge this object instead of wavec's own code")
    given, path, text, flags = parse_arguments(parser, arguments)
    code = read_input(given.against) if given.against else None
    report = check_text(text, make_options(flags), request_of(given), code, display_name(path))
    print(report)
    return report.exit_status


def new_parser(command: str, description: str) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(f"wavec {command}", "%(prog)s FILE [FLAGS]", description, allow_abbrev=False)
    parser.add_argument("--function", metavar="NAME", help="default: every function")
    parser.add_argument("--grid", type=parse_shape, metavar="X[,Y[,Z]]", help="workgroups")
    parser.add_argument("--block", type=parse_shape, metavar="X[,Y[,Z]]", help="work-items in a workgroup")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="of the inputs")
    parser.add_argument("--trials", type=int, default=0, metavar="N", help="how many inputs to try")
    parser.add_argument(
        "--arg", action="append", metavar="VALUE", help="your own input, once for each argument, as for `wavec run`"
    )
    return parser


def parse_arguments(
    parser: argparse.ArgumentParser, arguments: list[str]
) -> tuple[argparse.Namespace, str, bytes, dict[str, str]]:
    """The parser's own flags, the file's path and text, and the compile flags."""
    given, rest = parser.parse_known_args(arguments)
    flags, paths = parse_flags(rest)
    if len(paths) != 1:
        raise UsageError(f"{parser.prog} takes one file")
    text = read_input(paths[0])
    return given, paths[0], text, {"mcpu": declared_processor(text)} | flags


def request_of(given: argparse.Namespace) -> Request:
    args = None
    if given.arg:
        args = [load_array(word) if word.endswith(".npy") else parse_value(word, 4) for word in given.arg]
    return make_request(given.grid, given.block, given.seed, given.trials, args, given.function)
