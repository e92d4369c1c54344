"""From OpenCL C and from HIP, through clang and wavec, to the emulator. Usage: with_clang.py [CHIP [-O0]]"""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np

import wavec

mcpu, *flags = sys.argv[1:] or ["gfx942"]
here = Path(__file__).parent
clang = [shutil.which("clang-22") or "clang", "-O2", *flags, "-S", "-emit-llvm", "-o", "-"]
without_rocm = ["-nogpulib", "-include", here / "without_rocm.h"]
languages = {
    "block_sums.cl": ["--target=amdgcn-amd-amdhsa", f"-mcpu={mcpu}"],
    "block_sums.hip": ["--cuda-device-only", f"--offload-arch={mcpu}", "-nogpuinc"],
}

x = np.arange(250, dtype=np.float32)
for name, language in languages.items():
    program = wavec.compile(subprocess.check_output([*clang, *language, *without_rocm, here / name]))
    sums = np.zeros(4, np.float32)
    wavec.run(program, "block_sums", grid=(4,), block=(64,), args=[sums, x, np.uint32(len(x))])
    np.testing.assert_array_equal(sums, np.add.reduceat(x * x, range(0, len(x), 64)))
    print(f"{name} on {program.mcpu}: {sums}")
