"""`wavec prove`: prove rules, and run an example of each."""

import multiprocessing
import os
from collections import Counter
from collections.abc import Iterator
from fnmatch import fnmatchcase
from functools import partial
from textwrap import indent

from wavec.cli.console import WRONG_CODE, show_progress
from wavec.cli.parser import Parser
from wavec.errors import UsageError
from wavec.rules.catalogue import ALL_RULES, FAMILIES
from wavec.rules.language import Rule
from wavec.suggest import did_you_mean
from wavec.verify.prove import Verdict, judge
from wavec.verify.prove.division import METHODS, Method
from wavec.verify.prove.maths import FLOAT_METHODS

_CLAIMS: list[Rule | Method] = [*ALL_RULES, *METHODS, *FLOAT_METHODS]
_RULES_PER_PROCESS = 20  # fewer do not pay for starting one


def main(arguments: list[str]) -> int:
    options = _parser().read(arguments)
    chosen = _chosen(options.names)
    counts: Counter[str] = Counter()
    failed = False
    for index, verdict in zip(chosen, _verdicts(chosen, options.thorough, options.jobs), strict=True):
        if verdict.status != "proved" or options.verbose:
            rule = _CLAIMS[index]
            first, _, rest = verdict.detail.partition("\n")
            print(f"{verdict.status:12}{rule.family}/{rule.name}{': ' * bool(first)}{first}")
            print(indent(rest + "\n", " " * 14) if rest else "", end="", flush=True)
        counts[verdict.status] += 1
        failed |= not verdict.passed
        show_progress(counts.total(), len(chosen))
    print(", ".join(f"{count} {status}" for status, count in counts.most_common()))
    return WRONG_CODE if failed else 0


def _parser() -> Parser:
    parser = Parser("prove", "Prove rules with z3, and run an example of each.")
    parser.add_argument("names", nargs="*", metavar="NAME", help="a rule, a family, or a pattern such as 'fuse-*'")
    parser.add_argument("--thorough", action="store_true", help="more widths and denormal modes; run on every chip")
    parser.add_argument("-j", "--jobs", type=int, default=os.cpu_count() or 1, help="processes to use")
    parser.add_argument("-v", "--verbose", action="store_true", help="list the proved rules too")
    return parser


def _chosen(names: list[str]) -> list[int]:
    """Indices into _CLAIMS, since rules cannot be sent to other processes."""
    chosen: set[int] = set()
    for name in names or ["*"]:
        fitting = {n for n, rule in enumerate(_CLAIMS) if rule.family == name or fnmatchcase(rule.name, name)}
        if not fitting:
            known = [*FAMILIES, *(rule.name for rule in _CLAIMS)]
            raise UsageError(f"no rule or family is called '{name}'{did_you_mean(name, known)}")
        chosen |= fitting
    return sorted(chosen)


def _judge(index: int, thorough: bool) -> Verdict:
    claim = _CLAIMS[index]
    return claim.judge() if isinstance(claim, Method) else judge(claim, thorough)


def _verdicts(chosen: list[int], thorough: bool, jobs: int) -> Iterator[Verdict]:
    work = partial(_judge, thorough=thorough)
    processes = min(jobs, len(chosen) // _RULES_PER_PROCESS)
    if processes <= 1:
        yield from map(work, chosen)
        return
    with multiprocessing.get_context("spawn").Pool(processes) as pool:
        yield from pool.imap(work, chosen)
