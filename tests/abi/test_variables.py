"""Global variables, their relocations, and the layout of LDS."""

import subprocess

import numpy as np
import pytest
from support import checked, kernel

import wavec

CHIPS = ["gfx700", "gfx803", "gfx942", "gfx1100", "gfx1201"]


def run(source, mcpu, **options):
    outs, ins = np.zeros(64, np.uint32), np.arange(64, dtype=np.uint32)
    program = wavec.compile(source, mcpu=mcpu, verify=True)
    counts = wavec.run(program, "k", (1,), (64,), [outs, ins, np.int32(3)], **options)
    return program, outs, counts


@pytest.mark.parametrize("mcpu", CHIPS)
@pytest.mark.parametrize(
    ("linkage", "relocation"), [("internal", "@rel32"), ("protected", "@rel32"), ("", "@gotpcrel32")]
)
def test_a_table_is_read_directly_unless_it_can_be_preempted(mcpu, linkage, relocation):
    source = f"@table = {linkage} addrspace(4) constant [4 x i32] [i32 11, i32 -2, i32 0, i32 70000]\n" + kernel("""
  %index = and i32 %x, 3
  %place = getelementptr i32, ptr addrspace(4) @table, i32 %index
  %entry.value = load i32, ptr addrspace(4) %place
  store i32 %entry.value, ptr addrspace(1) %out
  ret void""")
    program, outs, _ = run(source, mcpu)
    assert outs.view(np.int32).tolist() == [11, -2, 0, 70000] * 16
    assert "table" + relocation in program.assembly()


def test_initialisers_hold_padding_packed_vectors_and_pointers():
    source = """
@text = private addrspace(1) constant [6 x i8] c"abcdef"
@unused = internal addrspace(1) global i32 5
@link = addrspace(1) global ptr addrspace(1) getelementptr (i8, ptr addrspace(1) @text, i64 2)
@mixed = addrspace(1) global { i8, half, <4 x i2>, double, ptr addrspace(3) } { i8 -1, half 1.0,
  <4 x i2> <i2 1, i2 2, i2 3, i2 0>, double 2.0, ptr addrspace(3) addrspacecast (ptr null to ptr addrspace(3)) }
""" + kernel("""
  %pointer = load ptr addrspace(1), ptr addrspace(1) @link
  %letter = load i8, ptr addrspace(1) %pointer
  %wide = zext i8 %letter to i32
  store i32 %wide, ptr addrspace(1) %out
  ret void""")
    program, outs, counts = run(source, "gfx1100")
    assert set(outs) == {ord("c")}
    assert counts.variables["mixed"].hex() == "ff00003c39000000" + "0000000000000040" + "ffffffff00000000"
    assert "unused" not in program.assembly()


def test_the_address_of_a_table_is_computed_before_the_loop():
    source = "@table = internal addrspace(4) constant [4 x i32] [i32 1, i32 2, i32 3, i32 1]\n" + kernel("""
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %index = and i32 %i, 3
  %place = getelementptr i32, ptr addrspace(4) @table, i32 %index
  %step = load i32, ptr addrspace(4) %place
  %next = add i32 %i, %step
  %more = icmp ult i32 %next, %lane
  br i1 %more, label %loop, label %done
done:
  store i32 %next, ptr addrspace(1) %out
  ret void""")
    text = checked(source, "gfx900").assembly()
    assert text.index("s_getpc") < text.index("\n.LBB")


@pytest.mark.llvm
def test_lld_links_every_kind_of_reference(tmp_path):
    source = """
@maybe = extern_weak addrspace(1) global i32
@own = addrspace(1) global i32 1
@local = internal addrspace(1) global ptr @helper
define hidden void @helper() noinline {
  store volatile i32 1, ptr addrspace(1) @own
  ret void
}
""" + kernel("""
  call void @helper()
  store volatile i32 %x, ptr addrspace(1) @maybe
  store volatile i32 %x, ptr addrspace(1) @local
  ret void""")
    (tmp_path / "k.o").write_bytes(wavec.compile(source, mcpu="gfx942").object())
    subprocess.run(["ld.lld-22", "-shared", "--no-undefined", "k.o", "-o", "k.so"], cwd=tmp_path, check=True)


def lds_user(name, variable):
    return f"""
define internal i32 @{name}(i32 %x) noinline {{
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %place = getelementptr i32, ptr addrspace(3) {variable}, i32 %lane
  %old = load volatile i32, ptr addrspace(3) %place
  store volatile i32 %x, ptr addrspace(3) %place
  ret i32 %old
}}
"""


@pytest.mark.parametrize("mcpu", CHIPS)
def test_functions_find_static_and_dynamic_lds_where_the_kernel_does(mcpu):
    source = """
@own = addrspace(3) global [64 x i32] poison
@common = addrspace(3) global [64 x i32] poison
@elsewhere = addrspace(3) global [1000 x i32] poison
@dynamic = external addrspace(3) global [0 x i32], align 16
define amdgpu_kernel void @other() {
  call i32 @third(i32 1)
  ret void
}
""" + kernel("""
  %a = getelementptr i32, ptr addrspace(3) @own, i32 %lane
  %b = getelementptr i32, ptr addrspace(3) @common, i32 %lane
  %c = getelementptr i32, ptr addrspace(3) @dynamic, i32 %lane
  store volatile i32 1000, ptr addrspace(3) %a
  store volatile i32 200, ptr addrspace(3) %b
  store volatile i32 %x, ptr addrspace(3) %c
  %from.b = call i32 @first(i32 7)
  %from.c = call i32 @second(i32 7)
  %from.a = load volatile i32, ptr addrspace(3) %a
  %part = add i32 %from.a, %from.b
  %sum = add i32 %part, %from.c
  store i32 %sum, ptr addrspace(1) %out
  ret void""")
    source += lds_user("first", "@common") + lds_user("second", "@dynamic") + lds_user("third", "@elsewhere")
    program, outs, _ = run(source, mcpu, dynamic_lds=256)
    assert outs.tolist() == list(range(1200, 1264))
    assert {each.name: each.lds for each in program.kernels} == {"other": 4000, "k": 512}


def test_lds_with_an_initialiser_is_refused():
    source = "@v = addrspace(3) global i32 1\n" + kernel("store volatile i32 %x, ptr addrspace(3) @v\nret void")
    with pytest.raises(wavec.CompileError, match="@v is in LDS"):
        wavec.compile(source, mcpu="gfx900")


@pytest.mark.parametrize("keeper", ["llvm.used", "llvm.compiler.used"])
def test_what_is_marked_as_used_is_kept(keeper):
    source = f"""
@kept = internal addrspace(1) global i32 5
@dropped = internal addrspace(1) global i32 6
@{keeper} = appending global [2 x ptr] [ptr addrspacecast (ptr addrspace(1) @kept to ptr), ptr @helper]
define internal void @helper() {{
  ret void
}}
define amdgpu_kernel void @k() {{
  ret void
}}"""
    labels = [line for line in wavec.compile(source, mcpu="gfx900").assembly().splitlines() if line.endswith(":")]
    assert {"kept:", "helper:"} <= set(labels)
    assert "dropped:" not in labels
