"""`wavec explain`: one HTML page on how a file was compiled."""

import sys

from wavec.cli.compile import make_options, read_source
from wavec.cli.console import default_output, write_output
from wavec.cli.llc_flags import CODE_FLAGS
from wavec.cli.parser import Parser
from wavec.explain.facts import gather_facts
from wavec.explain.llc import find_llc, run_llc
from wavec.explain.page import write_page
from wavec.options import HSA_TRIPLE


def main(arguments: list[str]) -> int:
    parser = Parser(
        "explain",
        "Write one HTML page on how a file is compiled.",
        usage="%(prog)s FILE -mcpu=CHIP [-o PAGE] [--llc COMMAND | --no-llc] [FLAGS]",
        epilog=f"FLAGS are as for `wavec compile`: -link, {', '.join('-' + name for name in CODE_FLAGS)}.",
    )
    parser.add_argument("-o", metavar="PAGE", help="default: the input's name with .html")
    parser.add_argument("--llc", metavar="COMMAND", default=find_llc(), help="default: llc-22 or llc, if installed")
    parser.add_argument("--no-llc", dest="llc", action="store_const", const=None, help="leave out llc's code")
    own, flags, path = parser.read_with_file(arguments)
    text, name, flags = read_source(path, flags)
    facts = gather_facts(text, name, lambda: make_options(flags))
    if own.llc:
        facts["llc"] = run_llc(own.llc, text, _llc_flags(flags, text))
    output = own.o or default_output(path, ".html")
    write_output(output, write_page(facts))
    if output != "-":
        print(f"wrote {output}", file=sys.stderr)
    return 0


def _llc_flags(flags: dict[str, str], text: bytes) -> list[str]:
    chip = make_options(flags).chip
    settings = {name: flags[name] for name in CODE_FLAGS if name in flags and name not in ("mcpu", "O")}
    if b"target triple" not in text:
        settings.setdefault("mtriple", HSA_TRIPLE)
    features = [setting[-1] + setting[:-1] for setting in chip.target_id.split(":")[1:]]
    settings["mattr"] = ",".join(filter(None, [flags.get("mattr"), *features]))
    given = [f"-{name}={value}" for name, value in settings.items() if value]
    return [f"-mcpu={chip.name}", f"-O{flags.get('O', 3)}", *given]
