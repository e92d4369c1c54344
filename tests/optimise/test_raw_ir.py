"""Inlining, promotion, control flow and loops, on IR that no optimiser has seen."""

import subprocess
from pathlib import Path

import pytest
from optimising import accessed_types, find, optimised
from raw_programs import raw_kernel

from wavec.ir import ops, types


@pytest.mark.parametrize("seed", range(20))
def test_random_kernels_keep_their_meaning(seed):
    assert not find(optimised(raw_kernel(seed)), ops.CALL)


def test_level_zero_only_moves_allocas_to_scratch():
    module = optimised(raw_kernel(1), level=0)
    assert {alloca.type.space for alloca in find(module, ops.ALLOCA)} == {types.PRIVATE}


def calling(qualifier="", attributes="", body="%y = mul i32 %x, %x"):
    return f"""define {qualifier} i32 @g(i32 %x) {attributes} {{ {body}
      ret i32 %y }}
    define i32 @f(i32 %x) {{ %y = call i32 @g(i32 %x)
      ret i32 %y }}"""


@pytest.mark.parametrize(
    ("text", "level", "inlined"),
    [
        (calling(), 2, True),
        (calling(), 0, False),
        (calling(attributes="alwaysinline"), 0, True),
        (calling(attributes="noinline"), 2, False),
        (calling(attributes="noinline optnone"), 2, True),
        (calling("weak"), 2, False),
        (calling(attributes='"denormal-fp-math"="preserve-sign"'), 2, False),
        (calling(attributes="alwaysinline", body="%y = call i32 @g(i32 %x)"), 2, False),
        (calling().replace("@g(i32 %x)\n", "@g(i64 0)\n"), 2, False),
    ],
)
def test_what_is_inlined(text, level, inlined):
    assert (not find(optimised(text, level=level, run=inlined), ops.CALL)) == inlined


def test_only_functions_that_nothing_can_reach_are_removed():
    assert list(optimised(calling("internal")).functions) == ["f"]
    assert list(optimised(calling()).functions) == ["g", "f"]
    assert list(optimised(calling("internal") + "@table = global [1 x ptr] [ptr @g]").functions) == ["g", "f"]


def test_a_byval_argument_stays_the_callers():
    module = optimised("""define internal void @g(ptr addrspace(5) byval(i32) %p) { store i32 0, ptr addrspace(5) %p
      ret void }
    define i32 @f(i32 %x) {
      %s = alloca i32, addrspace(5)
      store i32 %x, ptr addrspace(5) %s
      call void @g(ptr addrspace(5) byval(i32) %s)
      %y = load i32, ptr addrspace(5) %s
      ret i32 %y }""")
    assert find(module, ops.RETURN)[0].args[0].op == ops.ARGUMENT


def test_a_struct_that_is_copied_keeps_its_pointers_space():
    module = optimised("""%s = type { i1, ptr, [2 x half] }
    define amdgpu_kernel void @f(ptr %out) {
      %a = alloca %s
      %b = alloca %s
      %whole = insertvalue %s zeroinitializer, ptr %out, 1
      %field = getelementptr %s, ptr %a, i32 0, i32 1
      store %s %whole, ptr %a
      store ptr %out, ptr %field
      call void @llvm.memcpy(ptr %b, ptr %a, i64 24, i1 false)
      %copied = getelementptr %s, ptr %b, i32 0, i32 1
      %p = load ptr, ptr %copied
      store i32 1, ptr %p
      ret void }""")
    assert [store.args[0].type.space for store in find(module, ops.STORE)] == [types.GLOBAL]


@pytest.mark.parametrize(("length", "in_registers"), [(8, True), (64, False)])
def test_a_small_indexed_array_becomes_a_vector(length, in_registers):
    module = optimised(
        f"""define i32 @f(i32 %i, i32 %j) {{
      %array = alloca [{length} x i32], addrspace(5)
      call void @llvm.memset(ptr addrspace(5) %array, i8 1, i32 {4 * length}, i1 false)
      %i7 = and i32 %i, 7
      %bytes = and i32 %j, 28
      %p = getelementptr i32, ptr addrspace(5) %array, i32 %i7
      %q = getelementptr i8, ptr addrspace(5) %array, i32 %bytes
      store i32 %j, ptr addrspace(5) %p
      %x = load i32, ptr addrspace(5) %q
      ret i32 %x }}""".replace("], addrspace", "], align 4, addrspace")
    )
    assert (not find(module, ops.ALLOCA)) == in_registers


@pytest.mark.parametrize(
    ("arm", "converted"),
    [
        ("add i32 %x, 3", True),
        ("udiv i32 7, %x", False),
        ("load i32, ptr %p", False),
        ("call i32 @llvm.amdgcn.readfirstlane(i32 %x)", False),
    ],
)
def test_only_harmless_arms_become_selects(arm, converted):
    text = f"""define i32 @f(i32 %x, i1 %c, ptr %p) {{
    entry: br i1 %c, label %arm, label %join
    arm: %y = {arm}
      br label %join
    join: %z = phi i32 [%y, %arm], [%x, %entry]
      ret i32 %z }}"""
    assert (not find(optimised(text, run=converted), ops.BRANCH)) == converted


def summing(test, start=0, step=1, type="i32", header="", body=""):
    return f"""define amdgpu_kernel void @f(ptr noalias align 16 %in, ptr noalias %out, i32 %n) {{
    entry: br label %head
    head:
      %i = phi {type} [{start}, %entry], [%next, %body]
      %sum = phi i32 [0, %entry], [%more, %body]
      %next = add {type} %i, {step}
      {header}
      %go = icmp {test}
      br i1 %go, label %body, label %done
    body:
      %at = getelementptr i32, ptr %in, {type} %i
      %x = load i32, ptr %at
      {body}
      %triple = mul i32 %sum, 3
      %more = add i32 %triple, %x
      br label %head
    done:
      store i32 %sum, ptr %out
      ret void }}"""


def test_a_short_loop_is_unrolled_and_its_loads_merge():
    module = optimised(summing("ult i32 %i, 8"))
    assert not module.functions["f"].loops
    assert accessed_types(module, ops.LOAD) == ["<8 x i32>"]


def test_a_long_loop_is_unrolled_in_part_and_advances_a_pointer():
    module = optimised(summing("slt i32 %i, 211"))
    (loop,) = module.functions["f"].loops
    assert sorted(phi.type.name for phi in loop.header.phis) == ["i32", "i32", "ptr addrspace(1)"]
    assert max(load.type.size for load in find(module, ops.LOAD) if load.block.loop) >= 32


@pytest.mark.parametrize(
    ("test", "start", "step"),
    [("ne i8 %i, 9", 0, 3), ("ne i8 %i, 10", 0, 3), ("sle i8 %i, 6", -5, 2), ("ugt i8 %i, 3", 20, -4),
     ("ult i8 %i, 200", 120, 7), ("ult i8 %i, 9", 5, -1), ("sgt i8 %i, 0", 120, 3), ("eq i8 %i, 4", 4, 1),
     ("slt i8 %next, 5", 0, 1), ("sge i8 %i, -120", 9, -1)],
)  # fmt: skip
def test_trip_counts_at_the_edges(test, start, step):
    assert find(optimised(summing(test, start, step, "i8")), ops.LOAD)


def test_a_convergent_operation_in_a_header_is_not_duplicated():
    header = "%limit = call i32 @llvm.amdgcn.readfirstlane(i32 5)"
    assert len(find(optimised(summing("ult i32 %i, %limit", header=header)), ops.INTRINSIC)) == 1


def test_invariants_leave_the_loop_but_a_division_that_may_trap_does_not():
    body = """%square = mul i32 %n, %n
      %odd = trunc i32 %x to i1
      br i1 %odd, label %divide, label %rest
    divide: %quotient = udiv i32 %square, %n
      store i32 %quotient, ptr %out
      br label %rest
    rest:"""
    module = optimised(summing("ult i32 %i, %n", body=body).replace(", %body]", ", %rest]"), run=False)
    assert [bool(value.block.loop) for value in find(module, ops.MUL) if value.name == "square"] == [False]
    assert find(module, ops.UDIV)[0].block.loop


@pytest.mark.llvm
def test_clang_at_o0():
    source = Path(__file__).with_name("unoptimised.cl")
    command = ["clang-22", "-target", "amdgcn-amd-amdhsa", "-nogpulib", "-O0", "-S", "-emit-llvm", "-o", "-", source]
    module = optimised(subprocess.run(command, capture_output=True, check=True, text=True).stdout)
    assert not find(module, ops.ALLOCA) and not find(module, ops.CALL)
    assert accessed_types(module, ops.STORE) == ["<4 x i32>"]


@pytest.mark.shared
@pytest.mark.parametrize("name", ["max_cols", "matmul_odd", "pad", "var_0"])
def test_tinygrad_as_rendered(shared, name):
    text = (shared / f"suites/tinygrad/raw/gfx1100/{name}.ll").read_text()
    symbol = text.split("amdgpu_kernel void @")[1].partition("(")[0]
    module = optimised(text, symbol)
    assert not find(module, ops.ALLOCA, symbol)
    assert types.FLAT not in {load.args[0].type.space for load in find(module, ops.LOAD, symbol)}


@pytest.mark.parametrize(("between", "sinks"), [("", True), ("store i32 0, ptr %q", False)])
def test_a_load_sinks_into_the_arm_that_needs_it_unless_a_store_follows(between, sinks):
    text = f"""define void @f(ptr %p, ptr %q, i1 %c) {{
    entry: %slot = alloca i32
      %x = load i32, ptr %p
      store i32 %x, ptr %slot
      {between}
      br i1 %c, label %arm, label %join
    arm: %y = load i32, ptr %slot
      store i32 %y, ptr %q
      br label %join
    join: ret void }}"""
    (load,) = find(optimised(text, run=False), ops.LOAD)
    assert (load.block.name == "arm") == sinks
