"""Build a kernel with llvmlite.ir, and compile the module's `str()`."""

import numpy as np
from llvmlite import ir

import wavec

i32, f32 = ir.IntType(32), ir.FloatType()
module = ir.Module()
kernel = ir.Function(module, ir.FunctionType(ir.VoidType(), [f32.as_pointer(1), i32]), "powers")
kernel.calling_convention = "amdgpu_kernel"
values, exponent = kernel.args

builder = ir.IRBuilder(kernel.append_basic_block("entry"))
lane = builder.call(ir.Function(module, ir.FunctionType(i32, []), "llvm.amdgcn.workitem.id.x"), [])
place, product, count = builder.gep(values, [lane]), builder.alloca(f32), builder.alloca(i32)
builder.store(f32(1), product)
builder.store(i32(0), count)
test, body, done = map(kernel.append_basic_block, ["test", "body", "done"])
builder.branch(test)

with builder.goto_block(test):
    builder.cbranch(builder.icmp_signed("<", builder.load(count), exponent), body, done)
with builder.goto_block(body):
    builder.store(builder.fmul(builder.load(product), builder.load(place)), product)
    builder.store(builder.add(builder.load(count), i32(1)), count)
    builder.branch(test)
with builder.goto_block(done):
    builder.store(builder.load(product), place)
    builder.ret_void()

program = wavec.compile(str(module), mcpu="gfx1100")
x = np.arange(32, dtype=np.float32)
wavec.run(program, "powers", grid=(1,), block=(32,), args=[x, np.int32(3)])
np.testing.assert_array_equal(x, np.arange(32) ** 3)
print(f"{x[:5]}..., with {program.kernels[0].scratch} bytes of scratch")
