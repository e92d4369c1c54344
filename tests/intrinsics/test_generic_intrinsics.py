"""Integer intrinsics on scalars and vectors, run against the IR's meaning."""

import pytest
from support import checked, opcodes

PAIR = "{T} %a, {T} %b"
CALLS = [
    ("i8", "i64", f"ucmp({PAIR})"),
    ("<2 x i32>", "<2 x i16>", f"scmp({PAIR})"),
    ("{<2 x i32>, <2 x i1>}", "<2 x i32>", f"smul.with.overflow({PAIR})"),
    ("{<3 x i8>, <3 x i1>}", "<3 x i8>", f"usub.with.overflow({PAIR})"),
    ("i16", "i16", "sshl.sat({T} %a, {T} 3)"),
    ("<2 x i32>", "<2 x i32>", f"ushl.sat({PAIR})"),
    ("i32", "i32", f"smul.fix.sat({PAIR}, i32 20)"),
    ("i16", "i16", f"umul.fix({PAIR}, i32 15)"),
    ("i16", "i16", "sdiv.fix.sat({T} %a, {T} -77, i32 7)"),
    ("i16", "<5 x i16>", "vector.reduce.smax({T} %a)"),
    ("i64", "<3 x i64>", "vector.reduce.add({T} %a)"),
    ("float", "<4 x float>", "vector.reduce.fadd(float 1.0, {T} %a)"),
    ("<3 x i8>", "<3 x i8>", "vector.reverse({T} %a)"),
    ("ptr addrspace(3)", "ptr addrspace(3)", "ptrmask({T} %a, i32 -16)"),
    ("i32", "i32", f"amdgcn.lerp({PAIR}, i32 65792)"),
    ("i32", "i32", f"amdgcn.msad.u8({PAIR}, i32 1)"),
    ("i32", "i32", "amdgcn.sbfe({T} %a, i32 28, i32 9)"),
    ("i64", "i64 inreg", "amdgcn.s.wqm(i64 %a)"),
    ("i32", "i32 inreg", "amdgcn.s.quadmask(i32 %a)"),
    ("i64", "i32 inreg", "amdgcn.s.bitreplicate(i32 %a)"),
    ("i1", "i1", "amdgcn.wqm.vote(i1 %a)"),
]


@pytest.mark.parametrize(("mcpu", "level"), [("gfx900", 2), ("gfx1100", 0)])
@pytest.mark.parametrize(("result", "type", "call"), CALLS)
def test_meaning(result, type, call, mcpu, level):
    body = f"%r = call {result} @llvm.{call.format(T=type)}\nret {result} %r"
    checked(f"define {result} @f({type} %a, {type} %b) {{\n{body}\n}}", mcpu, trials=1, opt_level=level)


def test_pure_intrinsics_are_shared():
    source = """define i32 @f(i32 %x) {
  %a = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %b = call i32 @llvm.amdgcn.mbcnt.lo(i32 -1, i32 0)
  %c = mul i32 %a, %b
  ret i32 %c
}"""
    assert opcodes(checked(source, "gfx1100")) == {"v_mbcnt_lo_u32_b32": 1, "v_mul_u32_u24": 1}
