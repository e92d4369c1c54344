#!/usr/bin/env python3
"""Print the table of docs/maths.md: the worst error of each float operation on the emulator, in ULP."""

import argparse

from wavec.verify.float_claims import CLAIMS
from wavec.verify.interpreter.formats import FORMATS


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mcpu", default="gfx600,gfx1100", help="processors, separated by commas")
    parser.add_argument("--count", type=int, default=32768, help="arguments for each type, chip and denormal mode")
    options = parser.parse_args()
    print("| Operation |", " | ".join(format.type.name for format in FORMATS), "|")
    print("|---" * (len(FORMATS) + 1) + "|")
    for claim in CLAIMS:
        errors = [claim.worst(format, options.mcpu.split(","), options.count) for format in FORMATS]
        print(f"| `{claim.name}` |", " | ".join(f"{error:.3g}" if error else "CR" for error in errors), "|", flush=True)


if __name__ == "__main__":
    main()
