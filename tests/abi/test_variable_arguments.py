"""Functions with `...` find what their callers pass, also where llc has compiled one of the two sides."""

import numpy as np
import pytest
from support import by_llc, checked, kernel

import wavec

DECLARATION = "declare i32 @f({ i32, i32 }, ...)\n"
# It reads an i8, an i64 and a struct, and then the first again through a copy of the list.
CALLEE = """
define i32 @f({ i32, i32 } %pair, ...) INLINING {
  %own = alloca ptr, addrspace(5)
  %other = alloca ptr, addrspace(5)
  %list = addrspacecast ptr addrspace(5) %own to ptr
  %copy = addrspacecast ptr addrspace(5) %other to ptr
  call void @llvm.va_start.p0(ptr %list)
  call void @llvm.va_copy.p0(ptr %copy, ptr %list)
  %first = load ptr, ptr %list
  %second = getelementptr i8, ptr %first, i64 4
  %last = getelementptr i8, ptr %first, i64 16
  %again = load ptr, ptr %copy
  %byte = load i8, ptr %again
  %long = load i64, ptr %second, align 4
  %member = load i32, ptr %last
  call void @llvm.va_end.p0(ptr %list)
  %a = zext i8 %byte to i32
  %high = lshr i64 %long, 32
  %b = trunc i64 %high to i32
  %c = extractvalue { i32, i32 } %pair, 1
  %ab = mul i32 %a, %b
  %abc = add i32 %ab, %c
  %r = sub i32 %abc, %member
  ret i32 %r
}
"""
CALLER = kernel("""
  %struct = alloca { i32, i32 }, addrspace(5)
  %member = getelementptr i32, ptr addrspace(5) %struct, i32 1
  %byte = trunc i32 %lane to i8
  br label %loop
loop:
  %i = phi i32 [0, %entry], [%next, %loop]
  %sum = phi i32 [0, %entry], [%total, %loop]
  store i32 %i, ptr addrspace(5) %member
  %r = call i32 ({ i32, i32 }, ...) @f({ i32, i32 } { i32 0, i32 100 }, i8 %byte, i64 u0x700000000,
                                       ptr addrspace(5) byval({ i32, i32 }) %struct)
  %total = add i32 %sum, %r
  %next = add i32 %i, 1
  %done = icmp eq i32 %next, 3
  br i1 %done, label %end, label %loop
end:
  store i32 %total, ptr addrspace(1) %out
  ret void""")
EXPECTED = [3 * (7 * lane + 100) - 3 for lane in range(64)]


def result_of(objects):
    outs = np.zeros(64, np.uint32)
    wavec.run(objects, "k", (1,), (64,), [outs, np.zeros(64, np.uint32), np.int32(0)])
    return outs.tolist()


@pytest.mark.parametrize("mcpu", ["gfx803", "gfx942", "gfx1201"])
@pytest.mark.parametrize("inlining", ["noinline", "alwaysinline"])
def test_within_a_module(inlining, mcpu):
    program = checked(CALLER + CALLEE.replace("INLINING", inlining), mcpu, trials=1)
    assert result_of(program) == EXPECTED
    assert "uses_dynamic_stack 1" not in program.assembly()


@pytest.mark.llvm
@pytest.mark.parametrize("mcpu", ["gfx900", "gfx1100"])
def test_with_a_side_that_llc_compiled(mcpu):
    callee = CALLEE.replace("INLINING", "")
    assert result_of([wavec.compile(CALLER + DECLARATION, mcpu=mcpu), by_llc(callee, mcpu)]) == EXPECTED
    assert result_of([by_llc(CALLER + DECLARATION, mcpu), wavec.compile(callee, mcpu=mcpu)]) == EXPECTED


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("define amdgpu_kernel void @k(...) {\nret void\n}", "a kernel cannot take variable arguments"),
        ("define void @f(ptr %p) {\ncall void @llvm.va_start.p0(ptr %p)\nret void\n}", "needs a function with"),
        ("define void @f(ptr %p) {\ncall void (i32, i32, ...) %p(i32 1)\nret void\n}", "at least 2 arguments"),
        ("define void @f(ptr %p) {\ncall void (...) %p(metadata !{})\nret void\n}", "cannot be passed"),
    ],
)
def test_refusals(source, message):
    with pytest.raises(wavec.CompileError, match=message):
        wavec.compile(source, mcpu="gfx900")
