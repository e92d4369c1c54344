"""Have wavec compile tinygrad's kernels. With a GPU, `install()` is all it takes; here they run on the emulator."""

import numpy as np
from tinygrad import Context, Tensor
from tinygrad.engine.realize import compile_linear

import wavec
from wavec.integrations.tinygrad import install

install()

with Context(DEV="NULL:AMDLLVM:gfx1100"):  # a device that compiles for this chip and runs nothing
    a, b = Tensor.empty(32, 48), Tensor.empty(48, 64)
    result = (a @ b).softmax()
    calls = compile_linear(result.schedule_linear()).src

left, right = (np.random.default_rng(0).standard_normal(each.shape, np.float32) for each in (a, b))
arrays = {a.uop.base: left, b.uop.base: right}
for call in calls:
    program, *buffers = call.src
    info, code = program.arg, program.src[-1].arg
    args = [arrays.setdefault(buffer, np.zeros(buffer.shape, np.float32)) for buffer in buffers]
    counts = wavec.run(code, info.function_name, info.global_size, info.local_size, args)
    print(f"{info.function_name}: {counts.wave_instructions} instructions in {counts.waves} waves")

powers = np.exp(left @ right)
np.testing.assert_allclose(arrays[result.uop.base].reshape(32, 64), powers / powers.sum(1, keepdims=True), atol=1e-5)
print("the result agrees with numpy")
