"""Fuzzes one of wavec's readers with atheris, on the checkout's uncompiled source.

A fault is an exception that is no refusal, or an input that takes seconds of CPU time. The run goes on after one, and
keeps the shortest input for each place where they arise. The next run starts from this one's corpus.
"""

import argparse
import importlib
import os
import random
import re
import signal
import sys
import time
import traceback
from pathlib import Path

import atheris

ROOT = Path(__file__).resolve().parents[1]
CHIPS = ("gfx700", "gfx900", "gfx942", "gfx1030", "gfx1100", "gfx1201")
SECONDS_FOR_ONE_INPUT = 5
# The coverage of these modules, and of all that they import, guides each search.
GUIDES = {
    "ir": ["wavec.reader"],
    "assembly": ["wavec.assembler.assemble", "wavec.isa.parser"],
    "mir": ["wavec.mir.parser", "wavec.mir.acceptance"],
    "elf": ["wavec.assembler.listing", "wavec.emit.loader"],
}
TOKEN = re.compile(rb"\w+|\S")
EDGES = (0, 1, 3, 16, 33, 64, 106, 255, 256, 4096, 65536, (1 << 31) - 1, 1 << 32, (1 << 64) - 1, -1)


def read_ir(data):
    from wavec.reader import read_module

    read_module(data)


def read_assembly(data):
    from wavec.assembler.assemble import assemble
    from wavec.emit.elf_reader import read_elf
    from wavec.emit.linker import link

    link(read_elf(assemble(data)))


def read_machine_ir(data):
    from wavec.emit.layout import Layout
    from wavec.mir.acceptance import check_machine_module
    from wavec.mir.parser import parse_machine_module
    from wavec.program import Program

    module = parse_machine_module(data)
    check_machine_module(module, is_final=False)
    check_machine_module(module, is_final=True)
    program = Program(Layout(module))
    program.assembly()
    program.object()


def read_object(data):
    import numpy as np

    import wavec
    from wavec.assembler.listing import disassemble

    disassemble(data)
    arguments = [np.zeros(4, np.float32), np.zeros(4, np.float32), np.float32(2), np.int32(4)]
    wavec.run(data, "axpy", grid=1, block=4, args=arguments, max_steps=1000)


READERS = {"ir": read_ir, "assembly": read_assembly, "mir": read_machine_ir, "elf": read_object}


def seeds(reader):
    import wavec
    from wavec.isa.chips import find_chip
    from wavec.mir.printer import print_machine_module
    from wavec.options import Options
    from wavec.pipeline import compile_module

    axpy, everything = ((ROOT / name).read_bytes() for name in ("examples/axpy.ll", "tests/reader/everything.ll"))
    if reader == "ir":
        yield from (axpy, everything)
        return
    for source, chip in [*((axpy, chip) for chip in CHIPS), (everything, "gfx942")]:
        if reader == "mir":
            for last in ("select", "hints"):
                options = Options(find_chip(chip))
                options.stop_after = last
                yield print_machine_module(compile_module(source, options)).encode()
        else:
            program = wavec.compile(source, chip)
            yield from [program.object(), program.code_object()] if reader == "elf" else [program.assembly().encode()]


class Campaign:
    def __init__(self, reader, folder, seconds):
        self.read = READERS[reader]
        self.folder = folder
        self.faults = {}
        self.executions = 0
        self.started = time.process_time()
        self.seconds = seconds

    def attempt(self, data):
        from wavec.errors import Error, InternalError

        self.executions += 1
        signal.setitimer(signal.ITIMER_VIRTUAL, SECONDS_FOR_ONE_INPUT)
        try:
            self.read(data)
        except Exception as error:
            if isinstance(error, InternalError) or not isinstance(error, Error):
                self.keep(error, data)
        seconds = time.process_time() - self.started
        if seconds > self.seconds:
            print(f"{self.executions} executions in {seconds:.1f} s of CPU time, {len(self.faults)} kinds of fault")
            sys.stdout.flush()
            os._exit(bool(self.faults))  # libFuzzer would take SystemExit for a crash

    def keep(self, error, data):
        frame = [each for each in traceback.extract_tb(error.__traceback__) if each.filename != __file__][-1]
        kind = f"{type(error).__name__}-{Path(frame.filename).stem}-{frame.lineno}"
        if kind not in self.faults:
            print(f"{self.folder / kind}: {str(error)[:200]}", flush=True)
        if len(data) < self.faults.get(kind, sys.maxsize):
            self.faults[kind] = len(data)
            (self.folder / kind).write_bytes(data)


def mutate(data, max_size, seed):
    """Half of the changes keep the file's form, so that they get past its first checks."""
    chance = random.Random(seed)
    tokens = list(TOKEN.finditer(data))
    if not tokens or chance.random() < 0.5:
        return atheris.Mutate(data, max_size)
    number = chance.choice(EDGES)
    if data.startswith(b"\x7fELF"):
        size = chance.choice((1, 2, 4, 8))
        start = chance.choice(tokens).start() & -size
        end, new = start + size, (number % (1 << 8 * size)).to_bytes(size, "little")
    else:
        start, end = chance.choice(tokens).span()
        old = data[start:end]
        new = chance.choice([chance.choice(tokens)[0], re.sub(rb"\d+", b"%d" % number, old), b""])
    return (data[:start] + new + data[end:])[:max_size]


def time_out(*_):
    raise TimeoutError(f"more than {SECONDS_FOR_ONE_INPUT} s")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("reader", choices=READERS)
    parser.add_argument("--seconds", type=int, default=600, help="of CPU time")
    parser.add_argument("--folder", type=Path, default=ROOT / "build/fuzz")
    given = parser.parse_args()
    sys.path.insert(0, str(ROOT / "src"))  # a compiled build would give no coverage
    with atheris.instrument_imports(include=["wavec"], enable_loader_override=False):
        for module in GUIDES[given.reader]:
            importlib.import_module(module)
    folder = given.folder / given.reader
    corpus = folder / "corpus"
    if not corpus.exists():
        corpus.mkdir(parents=True)
        for number, seed in enumerate(seeds(given.reader)):
            (corpus / f"seed{number}").write_bytes(seed)
    signal.signal(signal.SIGVTALRM, time_out)
    flags = ["-verbosity=0", "-timeout=1200", "-rss_limit_mb=4096", f"-artifact_prefix={folder}/"]
    atheris.Setup(
        [sys.argv[0], str(corpus), *flags], Campaign(given.reader, folder, given.seconds).attempt, custom_mutator=mutate
    )
    atheris.Fuzz()


if __name__ == "__main__":
    main()
