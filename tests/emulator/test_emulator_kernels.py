"""llc's code for whole kernels and functions, on every generation."""

import subprocess

import numpy as np
import pytest
from emulator_support import GENERATIONS, assemble, llc, run_body

from wavec.emulator import LocalMemory, call, run
from wavec.errors import KernelFault, LaunchError

pytestmark = pytest.mark.llvm

KERNELS = """
@tile = internal addrspace(3) global [128 x i32] poison
@table = addrspace(4) constant [4 x i32] [i32 2, i32 3, i32 5, i32 7]
@total = addrspace(1) global i32 1000

define internal i32 @global_id() alwaysinline {
  %packet = call ptr addrspace(4) @llvm.amdgcn.dispatch.ptr()
  %size.place = getelementptr i8, ptr addrspace(4) %packet, i32 4
  %size.16 = load i16, ptr addrspace(4) %size.place
  %size = zext i16 %size.16 to i32
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %first = mul i32 %group, %size
  %id = add i32 %first, %item
  ret i32 %id
}

define amdgpu_kernel void @collatz(ptr addrspace(1) %data) {
entry:
  %id = call i32 @global_id()
  %place = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %start = load i32, ptr addrspace(1) %place
  br label %test
test:
  %n = phi i32 [%start, %entry], [%half, %even], [%up, %odd]
  %count = phi i32 [0, %entry], [%next, %even], [%next, %odd]
  %next = add i32 %count, 1
  %done = icmp ule i32 %n, 1
  br i1 %done, label %exit, label %step
step:
  %low = trunc i32 %n to i1
  br i1 %low, label %odd, label %even
even:
  %half = lshr i32 %n, 1
  br label %test
odd:
  %triple = mul i32 %n, 3
  %up = add i32 %triple, 1
  store volatile i32 %up, ptr addrspace(1) %place
  br label %test
exit:
  store i32 %count, ptr addrspace(1) %place
  ret void
}

define amdgpu_kernel void @reverse(ptr addrspace(1) %data, ptr addrspace(3) %local) {
  %id = call i32 @global_id()
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %other = sub i32 127, %item
  %place = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %value = load i32, ptr addrspace(1) %place
  %mine = getelementptr i32, ptr addrspace(3) @tile, i32 %item
  %mine.local = getelementptr i32, ptr addrspace(3) %local, i32 %item
  store i32 %value, ptr addrspace(3) %mine
  store i32 %id, ptr addrspace(3) %mine.local
  fence syncscope("workgroup") release
  call void @llvm.amdgcn.s.barrier()
  fence syncscope("workgroup") acquire
  %theirs = getelementptr i32, ptr addrspace(3) @tile, i32 %other
  %theirs.local = getelementptr i32, ptr addrspace(3) %local, i32 %other
  %a = load i32, ptr addrspace(3) %theirs
  %b = load i32, ptr addrspace(3) %theirs.local
  %sum = add i32 %a, %b
  store i32 %sum, ptr addrspace(1) %place
  ret void
}

define i32 @triangle(i32 %n) noinline {
  %slot = alloca i32, addrspace(5)
  store volatile i32 %n, ptr addrspace(5) %slot
  %zero = icmp eq i32 %n, 0
  br i1 %zero, label %base, label %recurse
base:
  ret i32 0
recurse:
  %less = sub i32 %n, 1
  %rest = call i32 @triangle(i32 %less)
  %again = load volatile i32, ptr addrspace(5) %slot
  %sum = add i32 %rest, %again
  ret i32 %sum
}

define amdgpu_kernel void @calls(ptr addrspace(1) %data) {
  %id = call i32 @global_id()
  %place = getelementptr i32, ptr addrspace(1) %data, i32 %id
  %index = load i32, ptr addrspace(1) %place
  %entry = getelementptr i32, ptr addrspace(4) @table, i32 %index
  %n = load i32, ptr addrspace(4) %entry
  %sum = call i32 @triangle(i32 %n)
  store i32 %sum, ptr addrspace(1) %place
  atomicrmw add ptr addrspace(1) @total, i32 %sum syncscope("agent") monotonic
  ret void
}

define amdgpu_kernel void @shape(ptr addrspace(1) %out) {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %counts = load <3 x i32>, ptr addrspace(4) %hidden
  %x = call i32 @llvm.amdgcn.workgroup.id.x()
  %y = call i32 @llvm.amdgcn.workgroup.id.y()
  %z = call i32 @llvm.amdgcn.workgroup.id.z()
  %i = call i32 @llvm.amdgcn.workitem.id.x()
  %j = call i32 @llvm.amdgcn.workitem.id.y()
  %k = call i32 @llvm.amdgcn.workitem.id.z()
  %place = getelementptr [3 x [2 x [7 x [3 x [5 x [3 x i32]]]]]], ptr addrspace(1) %out,
    i32 %z, i32 %y, i32 %x, i32 %k, i32 %j, i32 %i
  store <3 x i32> %counts, ptr addrspace(1) %place, align 4
  ret void
}
"""

APERTURES = """
@shared = internal addrspace(3) global [64 x i32] poison
define amdgpu_kernel void @k(ptr %out) {
  %item = call i32 @llvm.amdgcn.workitem.id.x()
  %slot = alloca i32, addrspace(5)
  %cell = getelementptr i32, ptr addrspace(3) @shared, i32 %item
  %place = getelementptr i32, ptr %out, i32 %item
  store volatile i32 100, ptr addrspace(5) %slot
  store volatile i32 200, ptr addrspace(3) %cell
  %private = addrspacecast ptr addrspace(5) %slot to ptr
  %local = addrspacecast ptr addrspace(3) %cell to ptr
  %kind = urem i32 %item, 3
  %is.0 = icmp eq i32 %kind, 0
  %is.1 = icmp eq i32 %kind, 1
  %either = select i1 %is.1, ptr %local, ptr %place
  %chosen = select i1 %is.0, ptr %private, ptr %either
  %value = load volatile i32, ptr %chosen
  %more = add i32 %value, %item
  store i32 %more, ptr %place
  ret void
}
"""

FUNCTIONS = """
define i32 @mix(i32 %a, i32 inreg %b, ptr addrspace(5) %result, [31 x i32] %many) {
  %last = extractvalue [31 x i32] %many, 30
  store i32 %last, ptr addrspace(5) %result
  %product = mul i32 %a, %b
  ret i32 %product
}
define amdgpu_ps float @shade(float %x, i32 inreg %index) {
  %slots = alloca [9 x float], addrspace(5)
  %slot = getelementptr float, ptr addrspace(5) %slots, i32 %index
  store volatile float %x, ptr addrspace(5) %slot
  %back = load volatile float, ptr addrspace(5) %slot
  %twice = fadd float %back, %x
  ret float %twice
}
define amdgpu_kernel void @bare(i8 %small, ptr addrspace(1) %out, i64 %wide) {
  %extended = zext i8 %small to i64
  %sum = add i64 %wide, %extended
  %group = call i32 @llvm.amdgcn.workgroup.id.x()
  %place = getelementptr i64, ptr addrspace(1) %out, i32 %group
  store i64 %sum, ptr addrspace(1) %place
  ret void
}
"""

CALLER = """
declare i32 @triangle(i32)
define amdgpu_kernel void @caller(ptr addrspace(1) %out, i32 %n) {
  %sum = call i32 @triangle(i32 %n)
  store i32 %sum, ptr addrspace(1) %out
  ret void
}
"""

WAVE64 = "-mattr=+wavefrontsize64"
TARGETS = [(mcpu,) for mcpu in GENERATIONS] + [("gfx1030", WAVE64), ("gfx1201", WAVE64)]
each_target = pytest.mark.parametrize("target", TARGETS, ids="".join)


def collatz_steps(n):
    return 0 if n <= 1 else 1 + collatz_steps(3 * n + 1 if n % 2 else n // 2)


@each_target
def test_waves_that_part_and_meet(target):
    data = np.random.default_rng(0).integers(0, 27, 7 * 96, np.int32)
    data[64:192] = 1
    expected = list(map(collatz_steps, data.tolist()))
    run(llc(KERNELS, *target), "collatz", 7, 96, [data])
    assert data.tolist() == expected


@each_target
def test_barrier_with_fixed_and_dynamic_lds(target):
    data = np.random.default_rng(0).integers(0, 1000, (300, 128), np.int32)  # more than one batch
    expected = (data + np.arange(data.size).reshape(data.shape))[:, ::-1]
    run(llc(KERNELS, *target), "reverse", 300, 128, [data, LocalMemory(512)])
    assert (data == expected).all()


def check_calls(code):
    data = np.arange(3 * 80, dtype=np.int32) // 50 % 4
    expected = np.array([3, 6, 15, 28])[data]
    counts = run(code, "calls", 3, 80, [data])
    assert (data == expected).all()
    assert int.from_bytes(counts.variables["total"], "little") == 1000 + expected.sum()


@each_target
def test_recursion_globals_and_atomics(target):
    check_calls(llc(KERNELS, *target))


def test_linked_object(tmp_path):
    (tmp_path / "in.o").write_bytes(llc(KERNELS, "gfx942"))
    subprocess.run(["ld.lld-22", "-shared", "in.o", "-o", "out.so"], cwd=tmp_path, check=True)
    for _ in range(2):  # each launch starts from the initial values
        check_calls((tmp_path / "out.so").read_bytes())


@each_target
def test_three_dimensions_and_hidden_arguments(target):
    out = np.zeros((4, 3, 2, 7, 3, 5, 3), np.int32)
    run(llc(KERNELS, *target), "shape", (2, 3, 4), (5, 3, 7), [out])
    assert (out == [2, 3, 4]).all()


@pytest.mark.parametrize("mcpu", GENERATIONS[1:])
def test_flat_pointers_to_three_spaces_at_once(mcpu):
    out = np.full(64, 300, np.int32)
    run(llc(APERTURES, mcpu), "k", 1, 64, [out])
    assert out.tolist() == [100 * (1 + item % 3) + item for item in range(64)]


def test_objects_are_linked_together():
    out, caller = np.zeros(1, np.int32), llc(CALLER, "gfx1100")
    run([caller, llc(KERNELS, "gfx1100")], "caller", 1, 1, [out, np.int32(10)])
    assert out[0] == 55
    with pytest.raises(LaunchError, match="undefined symbol 'triangle'"):
        run(caller, "caller", 1, 1, [out, np.int32(10)])
    with pytest.raises(LaunchError, match="different processors"):
        run([caller, llc(KERNELS, "gfx900")], "caller", 1, 1, [out, np.int32(10)])


def test_preloaded_arguments():
    source = CALLER.replace("%out, i32 %n", "inreg %out, i32 inreg %n")
    out = np.zeros(1, np.int32)
    run([llc(source, "gfx942"), llc(KERNELS, "gfx942")], "caller", 1, 1, [out, np.int32(4)])
    assert out[0] == 10


@pytest.mark.parametrize("mcpu", GENERATIONS)
def test_functions_shaders_and_kernels_without_hsa(mcpu):
    code, lanes = llc(FUNCTIONS, mcpu, triple="amdgcn--"), np.arange(32 if len(mcpu) == 7 else 64)
    vgprs = [lanes, 4, *[0] * 29]
    returned = call(code, "mix", vgprs, sgprs=[np.array([3, 5])], stack=[0, lanes + 9], frame=8)
    assert returned.vgpr(0).tolist() == [(3 * lanes).tolist(), (5 * lanes).tolist()]
    assert (returned.frame[:, :, 4] == lanes + 9).all()

    floats = lanes.astype(np.float32)
    returned = call(code, "shade", [floats.view(np.uint32)], [2], shader=True)
    assert (returned.vgpr(0).view(np.float32) == 2 * floats).all()

    for objects in (code, llc(FUNCTIONS, mcpu, triple="amdgcn-mesa-mesa3d")):
        out = np.zeros(3, np.int64)
        run(objects, "bare", 3, 1, [np.uint8(5), out, np.int64(1 << 40)])
        assert out.tolist() == [5 + (1 << 40)] * 3


@pytest.mark.parametrize(
    ("body", "lost"),
    [
        ("v_mov_b32 v40, 0", "v40"),
        ("s_mov_b32 s34, 0", "s34"),
        ("s_add_u32 s32, s32, 16", "s32"),
        ("s_mov_b32 exec_lo, 1", "exec_lo"),
        ("v_writelane_b32 v2, 0, 31", "v2 in an inactive lane"),
        ("s_denorm_mode 0", "the MODE register"),
    ],
)
def test_a_function_must_keep_the_convention(body, lost):
    code = assemble(f".globl f\nf:\n{body}\ns_setpc_b64 s[30:31]", "gfx1100")
    with pytest.raises(KernelFault, match=f"without restoring {lost}"):
        call(code, "f", exec_mask=0xFFFF)


def test_a_missing_barrier_shows_without_lockstep():
    exchange = "ds_store_b32 v7, v1; WAIT; {}; v_xor_b32 v2, 128, v7; ds_load_b32 v1, v2; WAIT"
    expected = [lane ^ 32 for lane in range(64)]
    assert run_body(exchange.format("s_barrier"), "gfx1100", range(64), lockstep=False) == expected
    assert run_body(exchange.format("s_nop 0"), "gfx1100", range(64), lockstep=False) != expected


def test_a_wave_that_spins_lets_the_others_run():
    body = """v_readfirstlane_b32 s8, v0; v_mov_b32 v2, 0; ds_store_b32 v2, v2; WAIT; s_barrier
        s_cmp_lg_u32 s8, 0; s_cbranch_scc1 set
        spin: ds_load_b32 v1, v2; WAIT; v_cmp_eq_u32 vcc_lo, 0, v1; s_cbranch_vccnz spin; s_branch done
        set: v_mov_b32 v1, 5; ds_store_b32 v2, v1; done:"""
    assert run_body(body, "gfx1100", [0] * 64) == [5] * 64


@pytest.mark.parametrize(
    ("mcpu", "barrier"), [("gfx1100", "s_barrier"), ("gfx1201", "s_barrier_signal -1; s_barrier_wait -1")]
)
def test_a_barrier_holds_early_waves_and_ignores_ended_ones(mcpu, barrier):
    body = f"""v_readfirstlane_b32 s8, v0; v_mov_b32 v2, 0; s_cmp_eq_u32 s8, 32; s_cbranch_scc1 late
        s_cmp_eq_u32 s8, 64; s_cbranch_scc1 done
        {barrier}; ds_load_b32 v1, v2; WAIT; s_branch done
        late: v_mov_b32 v1, 5; ds_store_b32 v2, v1; WAIT; {barrier}; done:"""
    assert run_body(body, mcpu, [1] * 96) == [5] * 64 + [1] * 32
