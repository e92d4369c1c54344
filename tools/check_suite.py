#!/usr/bin/env python3
"""Run `wavec check` on every function in folders of LLVM IR, and sum up the failures by cause.

    tools/check_suite.py ../shared/suites/core --mcpu gfx900,gfx1100 [--match REGEX] [--sample N] [compile flags]

With --compiler llc-22 it judges that compiler's objects, which shows the check's own false alarms.
"""

import argparse
import json
import random
import re
import sys
import time
from collections import defaultdict
from copy import copy
from functools import lru_cache
from pathlib import Path

from wavec.cli.compile import make_options
from wavec.cli.console import show_progress
from wavec.cli.llc_flags import parse_flags
from wavec.cli.reduce import add_compiler_flag, other_compiler
from wavec.errors import Error
from wavec.ir.module import Module
from wavec.ir.printer import print_module
from wavec.options import HSA_TRIPLE
from wavec.quoting import to_bytes
from wavec.reader import read_module
from wavec.target import SHADER_CONVENTIONS
from wavec.verify.fuzz import Failure, find_failure
from wavec.verify.search import Request, reachable

DEFINITION = re.compile(rb'^define (?!internal|private|linkonce)([^@]*)@"?([^"(]+)"?\(', re.MULTILINE)


def find_cases(paths: list[Path], match: str, kernels_only: bool) -> list[tuple[Path, str]]:
    files = [file for path in paths for file in (sorted(path.rglob("*.ll")) if path.is_dir() else [path])]
    return [
        (file, name.decode())
        for file in files
        for before, name in DEFINITION.findall(file.read_bytes())
        if re.search(match, f"{file}:{name.decode()}") and (b"_kernel" in before or not kernels_only)
    ]


@lru_cache(maxsize=1)
def read_file(file: Path) -> Module:
    return read_module(file.read_bytes())


def isolate(file: Path, name: str) -> tuple[bytes, str]:
    """The function with what it needs, so that one refusal does not hide the rest of its file; and its triple."""
    try:
        whole = read_file(file)
    except Error:
        return file.read_bytes(), HSA_TRIPLE
    needed = reachable(whole, whole.functions[name])
    is_shader = any(function.convention in SHADER_CONVENTIONS for function in needed)
    triple = whole.triple or ("amdgcn--" if is_shader else HSA_TRIPLE)
    if all(function in needed for function in whole.functions.values() if function.blocks):
        return file.read_bytes(), triple
    module = copy(whole)
    module.functions = {function.name: function for function in needed}
    return to_bytes(print_module(module)), triple


def judge(file: Path, name: str, flags: dict[str, str], given: argparse.Namespace) -> Failure | None:
    text, triple = isolate(file, name)
    flags = {"mtriple": triple} | flags
    options, request = make_options(flags), Request(seed=given.seed, trials=given.trials, function=name)
    return find_failure(text, options, request, other_compiler(given.compiler, flags))


def parse_arguments() -> tuple[argparse.Namespace, dict[str, str], list[Path]]:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter, allow_abbrev=False
    )
    parser.add_argument("--match", default="", help="only cases whose PATH:FUNCTION matches")
    parser.add_argument("--sample", type=int, help="only so many cases, chosen by the seed")
    parser.add_argument("--kernels", action="store_true", help="skip plain functions and shaders")
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--trials", type=int, default=0, help="inputs for each case; 2 is quick")
    parser.add_argument("--show", type=int, default=3, help="cases to show for each cause")
    parser.add_argument("--verbose", action="store_true", help="show the inputs of wrong cases too")
    add_compiler_flag(parser)
    given, rest = parser.parse_known_args()
    flags, paths = parse_flags(rest)
    if not paths or "mcpu" not in flags:
        parser.error("name a folder and --mcpu")
    return given, flags, [Path(path) for path in paths]


def main() -> int:
    given, flags, paths = parse_arguments()
    cases = find_cases(paths, given.match, given.kernels)
    if given.sample and given.sample < len(cases):
        cases = sorted(random.Random(given.seed).sample(cases, given.sample))
    chips, start = flags["mcpu"].split(","), time.perf_counter()
    failures: dict[tuple[str, str], list[str]] = defaultdict(list)
    for chip in chips:
        for done, (file, name) in enumerate(cases, 1):
            show_progress(done, len(cases))
            if failure := judge(file, name, flags | {"mcpu": chip}, given):
                lines = failure.message.splitlines()[: None if given.verbose else 3]
                failures[failure.kind, failure.cause].append(f"{chip} {file}: " + "\n    ".join(lines))
    for (kind, cause), found in sorted(failures.items(), key=lambda item: (item[0][0], -len(item[1]))):
        print(f"{len(found)} {kind}: {cause}", *found[: given.show], sep="\n  ")
    counts = {"agree": len(cases) * len(chips) - sum(map(len, failures.values()))}
    for (kind, _), found in failures.items():
        counts[kind] = counts.get(kind, 0) + len(found)
    print(json.dumps(counts | {"seconds": round(time.perf_counter() - start)}))
    return 3 if "wrong" in counts or "crash" in counts else 0


if __name__ == "__main__":
    sys.exit(main())
