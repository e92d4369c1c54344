"""Compile a kernel, show its code, and run it on the emulator."""

from pathlib import Path

import numpy as np

import wavec

program = wavec.compile(Path(__file__).with_suffix(".ll").read_text(), mcpu="gfx1100")
print(program.assembly().partition("\t.size")[0])

x = np.arange(200, dtype=np.float32)
y = np.ones(200, dtype=np.float32)
counts = wavec.run(program, "axpy", grid=(4,), block=(64,), args=[y, x, np.float32(2), np.int32(200)])

np.testing.assert_array_equal(y, 2 * x + 1)
print(f"y = {y[:4]}..., after {counts.wave_instructions} instructions in {counts.waves} waves")
