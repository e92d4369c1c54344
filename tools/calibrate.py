#!/usr/bin/env python3
"""Holds wavec's wait and hazard rules against llc-22.

llc's code must pass the static check. Then one wait or fix at a time is deleted or weakened, and the check must
object, unless a named class of llc's caution explains why the code is still right. Exits with 1 if either fails.
"""

import argparse
import random
import sys
from collections import Counter, defaultdict
from pathlib import Path

from calibration.caution import explain
from calibration.llc import run_llc
from calibration.mutations import Site, applied, sites_of
from calibration.probes import probe_objects

from wavec.errors import Error
from wavec.isa.chips import find_chip
from wavec.isa.printer import format_instruction
from wavec.mir.function import MachineFunction
from wavec.verify.static import decode_functions, objections

UNEXPLAINED = "UNEXPLAINED"
CAUGHT = "caught"
WORK_PER_FUNCTION = 3000  # instructions checked over all its mutations; every function gets at least one


class Tally:
    def __init__(self, examples: int) -> None:
        self.functions = 0
        self.outcomes: dict[str, Counter[str]] = defaultdict(Counter)
        self.faults: Counter[str] = Counter()
        self.skipped: list[str] = []
        self.examples = examples

    def fault(self, kind: str, details: str) -> None:
        self.faults[kind] += 1
        if self.faults[kind] <= self.examples:
            print(f"{kind}: {details}")

    def report(self, title: str) -> None:
        print(f"{title}: {self.functions} functions accepted, {len(self.skipped)} files not decoded")
        for skipped in self.skipped[: self.examples]:
            print(f"  not decoded: {skipped}")
        for group, outcomes in sorted(self.outcomes.items()):
            others = ", ".join(f"{name} {count}" for name, count in outcomes.most_common() if name != CAUGHT)
            print(f"  {group}: {outcomes[CAUGHT]} of {outcomes.total()} caught; {others or 'no misses'}")
        for kind, count in self.faults.items():
            print(f"  FAULT {kind}: {count}")


def listing(function: MachineFunction, position: int) -> str:
    code = [instruction for block in function.blocks for instruction in block.instructions]
    at = next((index for index, instruction in enumerate(code) if instruction.position == position), len(code))
    shown = code[max(0, at - 5) : at + 3]
    return "".join(
        f"\n  {'>' if i.position == position else ' '} {format_instruction(i, function.chip)}" for i in shown
    )


def outcome_of(function: MachineFunction, site: Site, source: str) -> str:
    with applied(site):
        if next(objections(function), None) is not None:
            return CAUGHT
    return explain(function, site, source) or UNEXPLAINED


def calibrate(function: MachineFunction, source: str, origin: str, tally: Tally) -> None:
    objection = next(objections(function), None)
    if objection is not None:
        details = f"{origin} {function.name}: {objection}{listing(function, objection.consumer.position)}"
        tally.fault(f"rejected ({objection.reason.rpartition(': ')[2]})", details)
        return
    tally.functions += 1
    sites = sites_of(function)
    size = sum(len(block.instructions) for block in function.blocks)
    for site in random.Random(function.name).sample(sites, min(len(sites), 1 + WORK_PER_FUNCTION // size, 8)):
        outcome = outcome_of(function, site, source)
        tally.outcomes[site.group][outcome] += 1
        if outcome == UNEXPLAINED:
            tally.fault(
                f"missed ({site.group})", f"{origin} {function.name}{listing(function, site.original.position)}"
            )


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("inputs", type=Path, nargs="+", help=".ll files, or folders of them")
    parser.add_argument("--mcpu", required=True)
    parser.add_argument("--mattr", default="")
    parser.add_argument(
        "--probes", type=int, default=0, help="use this many random shuffles of the inputs' code instead"
    )
    parser.add_argument("--examples", type=int, default=3, help="how many of each kind of fault to print")
    options = parser.parse_args()
    chip = find_chip(options.mcpu, options.mattr)
    paths = [file for path in options.inputs for file in (sorted(path.rglob("*.ll")) if path.is_dir() else [path])]
    texts = [path.read_text() for path in paths]
    if options.probes:
        objects = [("probes", "", code) for code in probe_objects(texts, chip.name, options.mattr, options.probes)]
    else:
        objects = [
            (p.name, text, run_llc(text, chip.name, options.mattr, "-filetype=obj")) for p, text in zip(paths, texts)
        ]
    tally = Tally(options.examples)
    for origin, source, code in objects:
        try:
            for function in decode_functions(code, chip) if code else []:
                calibrate(function, source, origin, tally)
        except Error as error:
            tally.skipped.append(f"{origin} ({error})")  # llc also encodes instructions that the chip lacks
    tally.report(f"{options.mcpu} {options.mattr}".strip())
    return 1 if tally.faults or not tally.functions else 0


if __name__ == "__main__":
    sys.exit(main())
