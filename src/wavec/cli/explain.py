"""`wavec explain`: one HTML page on how a file was compiled."""

from __future__ import annotations

import argparse
import sys

from wavec.api import declared_processor
from wavec.cli.compile import make_options, read_source
from wavec.cli.console import default_output, write_output
from wavec.cli.llc_flags import parse_flags
from wavec.errors import UsageError
from wavec.explain.facts import gather_facts
from wavec.explain.llc import find_llc, run_llc
from wavec.explain.page import write_page
from wavec.options import HSA_TRIPLE

# The flags of `wavec compile` that decide what code is made. llc takes the same.
_CODE_FLAGS = (
    "mtriple", "mattr", "amdhsa-code-object-version", "denormal-fp-math", "denormal-fp-math-f32", "fp-contract",
)  # fmt: skip


def main(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(
        "wavec explain",
        usage="%(prog)s FILE -mcpu=CHIP [-o PAGE] [--llc COMMAND | --no-llc] [FLAGS]",
        description="Write one HTML page on how a file is compiled.",
        epilog=f"FLAGS are as for `wavec compile`: -O, -link, {', '.join('-' + name for name in _CODE_FLAGS)}.",
        allow_abbrev=False,
    )
    parser.add_argument("-o", metavar="PAGE", help="default: the input's name with .html")
    parser.add_argument("--llc", metavar="COMMAND", default=find_llc(), help="default: llc-22 or llc, if installed")
    parser.add_argument("--no-llc", dest="llc", action="store_const", const=None, help="leave out llc's code")
    own, rest = parser.parse_known_args(arguments)
    flags, inputs = parse_flags(rest)
    if len(inputs) != 1:
        raise UsageError("explain takes one file, or - for standard input")
    for flag in flags.keys() - {"mcpu", "march", "O", "link", *_CODE_FLAGS}:
        raise UsageError(f"explain does not take -{flag}")

    text, name = read_source(inputs[0], flags)
    flags["mcpu"] = flags.get("mcpu") or declared_processor(text)
    facts = gather_facts(text, name, lambda: make_options(flags))
    if own.llc:
        facts["llc"] = run_llc(own.llc, text, _llc_flags(flags, text))
    output = own.o or default_output(inputs[0], ".html")
    write_output(output, write_page(facts))
    if output != "-":
        print(f"wrote {output}", file=sys.stderr)
    return 0


def _llc_flags(flags: dict[str, str], text: bytes) -> list[str]:
    chip = make_options(flags).chip
    settings = {name: flags[name] for name in _CODE_FLAGS if name in flags}
    if b"target triple" not in text:
        settings.setdefault("mtriple", HSA_TRIPLE)
    features = [setting[-1] + setting[:-1] for setting in chip.target_id.split(":")[1:]]
    settings["mattr"] = ",".join(filter(None, [flags.get("mattr"), *features]))
    given = [f"-{name}={value}" for name, value in settings.items() if value]
    return [f"-mcpu={chip.name}", f"-O{flags.get('O', 3)}", *given]
