"""`wavec run`: launch a kernel with .npy files and numbers as its arguments."""

import argparse

import numpy as np

import wavec
from wavec.bitcode import as_text
from wavec.cli.console import display_name, read_input
from wavec.cli.launch_words import ARGUMENT_FORMS, kind_of, load_array, parse_shape, parse_value, save_array
from wavec.cli.parser import Parser
from wavec.emit.elf_reader import read_elf, read_metadata
from wavec.errors import LaunchError, UsageError
from wavec.ir.module import Function, Module
from wavec.ir.types import FLOAT, INTEGER
from wavec.isa.chips import chip_for_elf_flags, find_chip
from wavec.reader import read_module


def main(arguments: list[str]) -> int:
    options = _parser().read(arguments)
    code = read_input(options.file)
    module = Module()
    if not code.startswith(b"\x7fELF"):
        text, file_name = as_text(code, (), display_name(options.file))
        code = wavec.compile(text, options.mcpu, features=options.mattr, file_name=file_name).object()
        module = read_module(text)
    elif options.mcpu or options.mattr:
        _check_chip(code, options.mcpu, options.mattr)
    kernels = _declared_sizes(code)
    if options.kernel is None and len(kernels) != 1:
        raise UsageError(f"choose a kernel with --kernel: {', '.join(kernels) or 'the file lists none'}")
    name = options.kernel or next(iter(kernels))
    sizes = dict(enumerate(kernels.get(name, [])))
    files = {word: load_array(word) for word in options.arguments if word.endswith(".npy")}
    buffers = {word: array.copy() for word, array in files.items()}
    values = [buffers[w] if w in buffers else parse_value(w, sizes.get(n, 4)) for n, w in enumerate(options.arguments)]
    if name in module.functions:
        _check_numbers(module.functions[name], options.arguments)
    settings = {"dynamic_lds": options.dynamic_lds, "strict": not options.lenient, "trace": options.trace}
    counts = wavec.run(
        code, name, grid=options.grid, block=options.block, args=values, profile=options.profile, **settings
    )
    for path, array in buffers.items():
        if array.tobytes() != files[path].tobytes():
            save_array(path, array)
    for index, (word, value) in enumerate(zip(options.arguments, values)):
        if isinstance(value, np.ndarray) and word not in buffers:
            print(f"argument {index}:\n{value}")
    if counts.profile:
        print(counts.profile)
    print(f"{counts.waves} waves ran {counts.wave_instructions} instructions")
    return 0


def _parser() -> Parser:
    parser = Parser("run", "Launch a kernel on the emulator.", epilog=ARGUMENT_FORMS)
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    parser.add_argument("file", help="an object or code object from any compiler, or LLVM IR")
    parser.add_argument("arguments", nargs="*", default=[])
    parser.add_argument("--kernel", help="needed if the file has several")
    parser.add_argument("--grid", type=parse_shape, default=(1,), metavar="X[,Y[,Z]]", help="workgroups")
    parser.add_argument(
        "--block", type=parse_shape, default=(1,), metavar="X[,Y[,Z]]", help="work-items in a workgroup"
    )
    parser.add_argument("--dynamic-lds", type=int, default=0, metavar="BYTES")
    parser.add_argument("--lenient", action="store_true", help="skip the checks of waits, hazards and registers")
    parser.add_argument("--trace", action="store_true", help="print each instruction as it runs")
    parser.add_argument("--profile", action="store_true", help="print the modelled cycles of each instruction")
    parser.add_argument("-mcpu", "--mcpu", default="", help="the chip to compile IR for")
    parser.add_argument("-mattr", "--mattr", default="", help="the features to compile IR with")
    return parser


def _check_chip(code: bytes, mcpu: str, features: str) -> None:
    own = chip_for_elf_flags(read_elf(code).flags).name
    if features or find_chip(mcpu).name != own:
        raise UsageError(f"-mcpu and -mattr are for compiling IR; this file is already compiled, for {own}")


def _check_numbers(kernel: Function, words: list[str]) -> None:
    """Only IR says which arguments are floats. A number with a type before it is taken for its bits."""
    for index, (argument, word) in enumerate(zip(kernel.arguments, map(str.strip, words))):
        kind, is_plain = argument.type.kind, ":" not in word and not word.endswith(("]", ".npy"))
        if is_plain and kind in (INTEGER, FLOAT) and (kind_of(word) == "f") != (kind == FLOAT):
            example = "2.0" if kind == FLOAT else "2"
            raise LaunchError(f"argument {index} is of type {argument.type.name}, such as {example}, not '{word}'")


def _declared_sizes(code: bytes) -> dict[str, list[int]]:
    """The sizes of each kernel's arguments."""
    try:
        kernels = read_metadata(read_elf(code)).get("amdhsa.kernels", [])
        return {str(each[".name"]): [int(argument[".size"]) for argument in each.get(".args", [])] for each in kernels}
    except KeyError, TypeError, ValueError, AttributeError:
        raise LaunchError("damaged code object: the metadata does not describe its kernels") from None
