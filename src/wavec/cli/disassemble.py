"""`wavec disasm`: list the machine code of an object."""

from wavec.assembler.listing import disassemble
from wavec.cli.console import read_input, write_output
from wavec.cli.parser import Parser
from wavec.quoting import to_bytes


def main(arguments: list[str]) -> int:
    parser = Parser("disasm", "List the machine code of an object or code object.")
    parser.add_argument("file", nargs="?", default="-")
    parser.add_argument("-o", dest="output", default="-")
    parser.add_argument("-mcpu", "--mcpu", default="", help="default: the chip that the file names")
    parser.add_argument("-mattr", "--mattr", default="", help="default: the wave size of the file's first kernel")
    options = parser.read(arguments)
    write_output(options.output, to_bytes(disassemble(read_input(options.file), options.mcpu, options.mattr)))
    return 0
