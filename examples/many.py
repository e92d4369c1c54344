"""Compile many variants of a kernel on all cores, as an autotuner would. One of them is wrong."""

from pathlib import Path

import wavec

if __name__ == "__main__":  # the worker processes may import this file
    text = Path(__file__).with_name("axpy.ll").read_text()
    sizes = [64, 96, 256, "%unknown"]
    results = wavec.compile_many([text.replace("%group, 64", f"%group, {size}") for size in sizes], mcpu="gfx942")
    for size, result in zip(sizes, results):
        if isinstance(result, wavec.Error):
            print(f"{size}: {result}")
        else:
            (kernel,) = result.kernels
            print(f"{size}: {kernel.instructions} instructions, {kernel.vgprs} VGPRs, occupancy {kernel.occupancy}")
