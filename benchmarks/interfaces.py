"""Times each way of using wavec, on a small input and a large one. Run it with the Python that has wavec installed."""

import argparse
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
from clock import best_time, cpu_seconds
from kernels import one_block

import wavec

INSTRUCTIONS = {"small": 20, "large": 2000}
WORKGROUPS = {"small": 1, "large": 256}
FILES = 32


def command(*arguments: object) -> None:
    subprocess.run([Path(sys.executable).with_name("wavec"), *map(str, arguments)], check=True, capture_output=True)


def interfaces(size: str, mcpu: str, folder: Path) -> dict[str, Callable[[], object]]:
    source, groups = one_block(INSTRUCTIONS[size]), WORKGROUPS[size]
    program = wavec.compile(source, mcpu)
    files = [folder / f"{number}.ll" for number in range(FILES)]
    for file in files:
        file.write_text(source)
    assembly, code, output = folder / "kernel.s", folder / "kernel.o", folder / "output"
    assembly.write_text(program.assembly())
    code.write_bytes(program.object())
    chip, to_object = f"-mcpu={mcpu}", "-filetype=obj"
    arguments = [np.arange(64 * groups, dtype=np.uint32), np.int32(1)]
    return {
        "wavec.compile": lambda: wavec.compile(source, mcpu).object(),
        "wavec compile": partial(command, "compile", files[0], chip, to_object, "-o", output),
        f"wavec compile, {FILES} files": partial(command, "compile", *files, chip, to_object, "-o", folder),
        f"wavec.compile_many, {FILES}, 1 job": partial(wavec.compile_many, [source] * FILES, mcpu=mcpu, jobs=1),
        f"wavec.compile_many, {FILES}, 2 jobs": partial(wavec.compile_many, [source] * FILES, mcpu=mcpu, jobs=2),
        "wavec.run": partial(wavec.run, program, "kernel", (groups,), (64,), arguments),
        "wavec check": partial(command, "check", files[0], chip),
        "wavec explain": partial(command, "explain", files[0], chip, "--no-llc", "-o", output),
        "wavec as": partial(command, "as", assembly, "-o", output),
        "wavec disasm": partial(command, "disasm", code),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mcpu", default="gfx1100")
    parser.add_argument("--match", default="", help="only the interfaces with this in their name")
    parser.add_argument("--runs", type=int, default=3)
    parser.add_argument("--wall", action="store_true", help="elapsed time, which shows what a second core gains")
    options = parser.parse_args()
    clock = time.perf_counter if options.wall else cpu_seconds
    with tempfile.TemporaryDirectory() as small_folder, tempfile.TemporaryDirectory() as large_folder:
        small = interfaces("small", options.mcpu, Path(small_folder))
        large = interfaces("large", options.mcpu, Path(large_folder))
        print(f"{'ms':34}{'small':>10}{'large':>10}")
        for name in small:
            if options.match in name:
                times = [best_time(work[name], options.runs, clock) for work in (small, large)]
                print(f"{name:34}" + "".join(f"{seconds * 1e3:10.1f}" for seconds in times), flush=True)


if __name__ == "__main__":
    main()
