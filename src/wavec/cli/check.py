"""`wavec check`: compare the IR's meaning with the machine code's."""

import argparse

from wavec.cli.compile import make_options, read_source
from wavec.cli.console import read_input
from wavec.cli.launch_words import load_array, parse_shape, parse_value
from wavec.cli.parser import COMPILE_FLAGS, Parser
from wavec.verify.check import check_text, make_request
from wavec.verify.search import Request


def main(arguments: list[str]) -> int:
    parser = new_parser("check", "Compare the IR, interpreted, with its machine code on the emulator.")
    parser.epilog = f"{COMPILE_FLAGS} Exit status: 0 if they agree, 3 if the code is wrong, 1 if it cannot be judged."
    parser.add_argument("--against", metavar="FILE", help="judge this object instead of wavec's own code")
    given, flags, path = parser.read_with_file(arguments)
    text, name, flags = read_source(path, flags)
    code = read_input(given.against) if given.against else None
    report = check_text(text, make_options(flags), request_of(given), code, name)
    print(report)
    return report.exit_status


def new_parser(command: str, description: str) -> Parser:
    parser = Parser(command, description, "%(prog)s FILE [FLAGS]", COMPILE_FLAGS)
    parser.add_argument("--function", metavar="NAME", help="default: every function")
    parser.add_argument("--grid", type=parse_shape, metavar="X[,Y[,Z]]", help="workgroups")
    parser.add_argument("--block", type=parse_shape, metavar="X[,Y[,Z]]", help="work-items in a workgroup")
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="of the inputs")
    parser.add_argument("--trials", type=int, default=0, metavar="N", help="how many inputs to try")
    parser.add_argument(
        "--arg", action="append", metavar="VALUE", help="your own input, once for each argument, as for `wavec run`"
    )
    return parser


def request_of(given: argparse.Namespace) -> Request:
    args = None
    if given.arg:
        args = [load_array(word) if word.endswith(".npy") else parse_value(word, 4) for word in given.arg]
    return make_request(given.grid, given.block, given.seed, given.trials, args, given.function)
