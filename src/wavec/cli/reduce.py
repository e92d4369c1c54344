"""`wavec reduce`: shrink a file that fails `wavec check`, or that wavec cannot compile."""

import shlex
import subprocess
import sys
from functools import partial

from wavec.api import Compilation
from wavec.cli.check import new_parser, request_of
from wavec.cli.compile import make_options, read_source
from wavec.cli.console import write_output
from wavec.cli.llc_flags import CODE_FLAGS
from wavec.cli.parser import Parser
from wavec.errors import Error, UsageError
from wavec.reader import read_module
from wavec.verify.fuzz import Compiler, find_failure
from wavec.verify.reduce import reduce_failure


def main(arguments: list[str]) -> int:
    parser = new_parser("reduce", "Shrink a file while wavec crashes on it, refuses it or compiles it wrongly.")
    parser.add_argument("-o", default="-", metavar="PATH", help="default: standard output")
    add_compiler_flag(parser)
    given, flags, path = parser.read_with_file(arguments)
    text, name, flags = read_source(path, flags)
    options = make_options(flags)
    with Compilation(text, options, name):
        read_module(text)
    judge = partial(
        find_failure, options=options, request=request_of(given), compiler=other_compiler(given.compiler, flags)
    )
    failure = judge(text)
    if failure is None or failure.kind == "not judged":
        raise Error(f"nothing to reduce: {failure.message if failure else 'the code agrees with the IR'}")
    reduced, failure = reduce_failure(text, failure, judge)
    write_output(given.o, reduced)
    print(f"{len(text.splitlines())} lines became {len(reduced.splitlines())}\n{failure.message}", file=sys.stderr)
    return 0


def add_compiler_flag(parser: Parser) -> None:
    parser.add_argument("--compiler", metavar="COMMAND", help="judge this llc-style command instead of wavec")


def other_compiler(command: str | None, flags: dict[str, str]) -> Compiler | None:
    """The command gets the flags that decide what the code must do."""
    passed_on = [f"-{name}={value}" for name, value in flags.items() if name in CODE_FLAGS and value]
    return partial(_run_compiler, [*shlex.split(command), *passed_on]) if command else None


def _run_compiler(command: list[str], text: bytes) -> bytes:
    try:
        done = subprocess.run([*command, "-filetype=obj", "-o", "-"], input=text, capture_output=True, check=False)
    except OSError as error:
        raise UsageError(f"cannot run {command[0]}: {error.strerror}") from None
    if done.returncode:
        raise Error(f"{command[0]} failed: {done.stderr.decode(errors='replace').strip()[:200]}")
    return done.stdout
