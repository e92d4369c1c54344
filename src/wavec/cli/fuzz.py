"""`wavec fuzz`: check the compiler on many random kernels."""

import os
import sys
from collections import Counter
from functools import partial

from wavec.batch import map_jobs
from wavec.cli.compile import make_options
from wavec.cli.console import WRONG_CODE, show_progress, write_output
from wavec.cli.parser import COMPILE_FLAGS, Parser
from wavec.cli.reduce import add_compiler_flag, other_compiler
from wavec.errors import UsageError
from wavec.verify.fuzz import ROTATION, Failure, find_failure
from wavec.verify.generator import random_kernel
from wavec.verify.reduce import reduce_failure
from wavec.verify.search import Request

Flags = dict[str, str]


def main(arguments: list[str]) -> int:
    given, flags, paths = _parser().read_with_compile_flags(arguments)
    if paths or given.count < 1 or (given.out and not os.path.isdir(given.out)):
        raise UsageError("wavec fuzz takes no file, a positive --count, and for --out a folder that exists")
    targets = [flags | {"mcpu": chip} for chip in flags.get("mcpu", "").split(",") if chip]
    targets = targets or [target | flags for target in ROTATION]
    for target in targets:
        make_options(target)
    if given.print:
        sys.stdout.buffer.write(_kernel(given.seed, targets[given.seed % len(targets)]))
        return 0
    work = [
        (seed, targets[seed % len(targets)], given.compiler) for seed in range(given.seed, given.seed + given.count)
    ]
    causes: Counter[tuple[str, str]] = Counter()
    for done, failure in enumerate(map_jobs(_try_seed, work, None, int(flags.get("j", 1)) or None)):
        if failure:
            causes[failure.kind, failure.cause] += 1
            if causes[failure.kind, failure.cause] <= given.show:
                _show(*work[done], failure, given.out)
        show_progress(done + 1, len(work))
    for (kind, cause), count in causes.most_common():
        print(f"{count:6} {kind}: {cause}")
    print(f"{len(work) - causes.total()} of {len(work)} kernels agree")
    return WRONG_CODE if any(kind != "not judged" for kind, _ in causes) else 0


def _parser() -> Parser:
    epilog = f"{COMPILE_FLAGS} --mcpu may list several chips. By default the seeds take turns over all, and -O0."
    parser = Parser("fuzz", "Check random kernels.", epilog=epilog)
    parser.add_argument("--seed", type=int, default=0, metavar="N", help="the first kernel's number")
    parser.add_argument("--count", type=int, default=1000, metavar="N", help="default: 1000")
    parser.add_argument("--show", type=int, default=3, metavar="N", help="failures to show for each cause; default: 3")
    parser.add_argument("--out", metavar="FOLDER", help="reduce the failures that are shown, and write them here")
    parser.add_argument("--print", action="store_true", help="only print the first kernel")
    add_compiler_flag(parser)
    return parser


def _kernel(seed: int, flags: Flags) -> bytes:
    return random_kernel(seed, make_options(flags).chip.generation > 6).encode()


def _judge(seed: int, flags: Flags, command: str | None, text: bytes) -> Failure | None:
    options = make_options(flags)
    return find_failure(text, options, Request(seed=seed, trials=1, function="k"), other_compiler(command, flags))


def _try_seed(seed: int, flags: Flags, command: str | None) -> Failure | None:
    return _judge(seed, flags, command, _kernel(seed, flags))


def _show(seed: int, flags: Flags, command: str | None, failure: Failure, folder: str | None) -> None:
    settings = " ".join(f"-{name}={value}" for name, value in flags.items() if value and name != "j")
    if folder and failure.kind != "not judged":
        text, failure = reduce_failure(_kernel(seed, flags), failure, partial(_judge, seed, flags, command))
        heading = f"; wavec check --seed {seed} --trials 1 {settings}\n"
        write_output(os.path.join(folder, f"{seed}.ll"), heading.encode() + text)
    print(f"seed {seed}, {settings}: {failure.message}", flush=True)
