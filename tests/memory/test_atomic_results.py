"""Atomic operations of every kind give the IR's results, as one instruction or as a loop."""

import numpy as np
import pytest
from support import checked, kernel, opcodes

import wavec

CHIPS = ["gfx600", "gfx803", "gfx90a", "gfx942", "gfx1030", "gfx1201"]
INTEGER_KINDS = "xchg add sub and nand or xor max min umax umin uinc_wrap udec_wrap usub_cond usub_sat".split()  # noqa: SIM905
FLOAT_KINDS = ["xchg", "fadd", "fsub", "fmax", "fmin"]
LOCAL = "@lds = internal addrspace(3) global [64 x i64] poison\n"
DEVICE_MEMORY = ", !amdgpu.no.fine.grained.memory !{}"


def own_cell_kernel(type, kinds, space, hint=""):
    """Each lane works on a cell of its own, and records what every operation found there."""
    narrow = type in ("i8", "i16", "half")
    lines = [
        "%global = getelementptr i64, ptr addrspace(1) %cells, i32 %lane",
        "%local = getelementptr i64, ptr addrspace(3) @lds, i32 %lane",
        "%private = alloca i64, addrspace(5)",
        "%first = load i64, ptr addrspace(1) %global",
        "store i64 %first, ptr addrspace(3) %local",
        "store volatile i64 %first, ptr addrspace(5) %private",
        "%flat1 = addrspacecast ptr addrspace(1) %global to ptr",
        "%flat3 = addrspacecast ptr addrspace(3) %local to ptr",
        "%low = icmp ult i32 %lane, 20",
        "%flat = select i1 %low, ptr %flat1, ptr %flat3",
        f"%skip = and i32 %lane, {2 if narrow else 0}",
    ]
    pointer, cell = f"ptr addrspace({space})", {0: "flat", 1: "global", 3: "local", 5: "private"}[space]
    lines.append(f"%p = getelementptr i8, {pointer} %{cell}, i32 %skip")
    for n, kind in enumerate(kinds):
        lines += [
            f"%at{n} = getelementptr [{len(kinds)} x i64], ptr addrspace(1) %data, i32 %lane, i32 {n}",
            f"%in{n} = load {type}, ptr addrspace(1) %at{n}",
        ]
        if kind.startswith("cmpxchg"):
            expected = f"%in{n - 1}" if kind == "cmpxchg" else f"%in{n}"
            lines += [
                f"%pair{n} = cmpxchg {pointer} %p, {type} {expected}, {type} %in{n} monotonic monotonic",
                f"%found{n} = extractvalue {{{type}, i1}} %pair{n}, 0",
                f"%swapped{n} = extractvalue {{{type}, i1}} %pair{n}, 1",
                f"%old{n} = select i1 %swapped{n}, {type} 7, {type} %found{n}",
            ]
        else:
            lines.append(f'%old{n} = atomicrmw {kind} {pointer} %p, {type} %in{n} syncscope("agent") monotonic{hint}')
        lines.append(f"store {type} %old{n}, ptr addrspace(1) %at{n}")
    lines += [f"%last = load i64, {pointer} %{cell}", "store i64 %last, ptr addrspace(1) %global"]
    body = "\n".join(lines)
    return f"""{LOCAL}
define amdgpu_kernel void @k(ptr addrspace(1) %cells, ptr addrspace(1) %data) "amdgpu-flat-work-group-size"="64,64" {{
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  {body}
  ret void
}}"""


@pytest.mark.parametrize("mcpu", CHIPS)
@pytest.mark.parametrize(("type", "space"), [("i32", 1), ("i64", 3), ("i8", 1), ("i16", 3), ("i64", 0), ("i32", 5)])
def test_integer_kinds(mcpu, type, space):
    mcpu = "gfx700" if space == 0 and mcpu == "gfx600" else mcpu
    kinds = [*INTEGER_KINDS, "xchg", "cmpxchg", "cmpxchg-failing"]
    checked(own_cell_kernel(type, kinds, space, DEVICE_MEMORY), mcpu, trials=1)


@pytest.mark.parametrize("mcpu", CHIPS)
@pytest.mark.parametrize(("type", "space"), [("float", 1), ("double", 3), ("half", 1), ("<2 x half>", 1)])
def test_float_kinds(mcpu, type, space):
    kinds = FLOAT_KINDS[1:] if "x" in type else FLOAT_KINDS
    checked(own_cell_kernel(type, kinds, space, DEVICE_MEMORY), mcpu, trials=1)


def test_memory_that_may_be_remote_gets_a_loop():
    found = opcodes(checked(own_cell_kernel("i32", ["or", "sub", "add"], 1), "gfx90a"))
    assert (found["global_atomic_cmpswap"], found["global_atomic_add"], found["global_atomic_or"]) == (1, 2, 0)


def test_lanes_that_share_a_word_all_get_their_turn():
    source = kernel("""
      %byte = and i32 %lane, 3
      %p = getelementptr i8, ptr addrspace(1) %outs, i32 %byte
      %old = atomicrmw add ptr addrspace(1) %p, i8 17 monotonic
      ret void""")
    assert run(source, "gfx1100", np.zeros(64, np.uint32))[0] == 0x01010101 * (16 * 17 % 256)


def run(source, mcpu, outs, ins=None):
    ins = np.zeros(64, np.uint32) if ins is None else ins
    wavec.run(wavec.compile(source, mcpu=mcpu, verify=True), "k", args=[outs, ins, np.int32(5)], grid=1, block=64)
    return outs


OPERATIONS = {
    "add": np.add, "sub": np.subtract, "and": np.bitwise_and, "or": np.bitwise_or, "xor": np.bitwise_xor,
    "umax": np.maximum, "umin": np.minimum, "max": np.maximum, "min": np.minimum,
}  # fmt: skip


@pytest.mark.parametrize("kind", OPERATIONS)
@pytest.mark.parametrize(("mcpu", "bits"), [("gfx700", 32), ("gfx942", 64)])
@pytest.mark.parametrize("data", ["x", "n"])
def test_one_lane_acts_for_the_wave(kind, mcpu, bits, data):
    type, dtype = f"i{bits}", np.dtype(f"{'i' if kind in ('min', 'max') else 'u'}{bits // 8}")
    source = kernel(f"""
      %third = urem i32 %lane, 3
      %idle = icmp eq i32 %third, 0
      br i1 %idle, label %end, label %work
    work:
      %wide = sext i32 %{data} to i128
      %data = trunc i128 %wide to {type}
      %old = atomicrmw {kind} ptr addrspace(1) %outs, {type} %data monotonic{DEVICE_MEMORY}
      %at = getelementptr {type}, ptr addrspace(1) %outs, i32 %lane
      store {type} %old, ptr addrspace(1) %at
      br label %end
    end:
      ret void""")
    ins = np.random.default_rng(1).integers(-1 << 31, 1 << 31, 64, np.int32)
    lanes = [lane for lane in range(64) if lane % 3]
    operands = (ins[lanes] if data == "x" else np.full(len(lanes), 5)).astype(dtype)
    history = OPERATIONS[kind].accumulate(np.insert(operands, 0, 1002), dtype=dtype)
    outs = run(source, mcpu, np.full(64, 1002, dtype), ins)
    assert outs[0] == history[-1]
    assert outs[lanes].tolist() == history[:-1].tolist()
    assert opcodes(wavec.compile(source, mcpu=mcpu))["v_mbcnt_lo_u32_b32"] == 1


@pytest.mark.parametrize("mcpu", ["gfx803", "gfx900", "gfx1100"])
def test_wide_results_are_rebuilt_by_a_multiply_add(mcpu):
    source = kernel("""
      %step = zext i32 %n to i64
      %old = atomicrmw add ptr addrspace(1) %ins, i64 %step monotonic
      store i64 %old, ptr addrspace(1) %out
      ret void""")
    assert opcodes(wavec.compile(source, mcpu=mcpu, verify=True))["v_mad_u64_u32"] >= 1


def test_a_single_lane_needs_no_combining():
    source = kernel("""
      %first = icmp eq i32 %lane, 0
      br i1 %first, label %work, label %end
    work:
      %old = atomicrmw add ptr addrspace(1) %outs, i32 %x monotonic
      br label %end
    end:
      ret void""")
    assert "mbcnt" not in checked(source, "gfx942").assembly()


@pytest.mark.parametrize(
    ("operation", "message"),
    [
        ("atomicrmw add ptr addrspace(1) %out, i32 1 monotonic, align 2", "alignment 2"),
        ("load atomic i128, ptr addrspace(1) %out monotonic, align 16", "i128"),
        ("atomicrmw add ptr addrspace(2) null, i32 1 monotonic", "global data share"),
        ('atomicrmw add ptr addrspace(1) %out, i32 1 syncscope("galaxy") monotonic', "galaxy"),
    ],
)
def test_refusals(operation, message):
    with pytest.raises(wavec.CompileError, match=message):
        wavec.compile(kernel(f"%v = {operation}\nret void"), mcpu="gfx900")


def test_addresses_in_any_order_of_the_lanes():
    source = """define i32 @f(ptr addrspace(1) %p, i32 %x) {
      %old = atomicrmw or ptr addrspace(1) %p, i32 %x seq_cst
      ret i32 %old
    }"""
    checked(source, "gfx1100")
