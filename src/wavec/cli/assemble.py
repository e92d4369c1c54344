"""`wavec as`: assemble a file into an object."""

from wavec.assembler.assemble import assemble
from wavec.cli.console import default_output, display_name, read_input, write_output
from wavec.cli.parser import Parser
from wavec.emit.elf_reader import read_elf
from wavec.emit.linker import link
from wavec.errors import CompileError
from wavec.quoting import with_line_feeds


def main(arguments: list[str]) -> int:
    parser = Parser("as", "Assemble a file in llvm-mc's syntax.")
    parser.add_argument("file", nargs="?", default="-")
    parser.add_argument("-o", dest="output", help="default: the input's name with .o or .hsaco")
    parser.add_argument("-mcpu", "--mcpu", default="", help="default: that of the file's .amdgcn_target")
    parser.add_argument("-mattr", "--mattr", default="")
    parser.add_argument("-triple", "-mtriple", "--triple", default="")
    parser.add_argument("-filetype", "--filetype", choices=["obj", "hsaco"], default="obj")
    options = parser.read(arguments)
    source, name = with_line_feeds(read_input(options.file)), display_name(options.file)
    try:
        content = assemble(source, options.mcpu, options.mattr, options.triple)
    except CompileError as error:
        raise error.locate(name, source) from None
    if options.filetype == "hsaco":
        content = link(read_elf(content))
    write_output(
        options.output or default_output(options.file, ".o" if options.filetype == "obj" else ".hsaco"), content
    )
    return 0
