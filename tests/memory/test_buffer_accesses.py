"""Buffer intrinsics, buffer pointers, waterfall loops, and loads into LDS."""

import numpy as np
import pytest
from support import checked, kernel, opcodes

import wavec

CHIPS = ["gfx600", "gfx803", "gfx942", "gfx1030", "gfx1201"]
RESOURCE = "ptr addrspace(8)"


def with_resources(body, mcpu):
    """%source and %target are raw buffers of 1,024 bytes, and %own a source that differs between lanes."""
    flags = 0x31016FAC if len(mcpu) == 7 else 0x27FAC
    make = f"call {RESOURCE} @llvm.amdgcn.make.buffer.rsrc.p8.p1(ptr addrspace(1)"
    return kernel(f"""
      %source = {make} %ins, i16 0, i64 1024, i32 {flags})
      %target = {make} %outs, i16 0, i64 1024, i32 {flags})
      %few = and i32 %lane, 12
      %moved = getelementptr i8, ptr addrspace(1) %ins, i32 %few
      %own = {make} %moved, i16 0, i64 1000, i32 {flags})
      %at = shl i32 %lane, 4
      {body}
      ret void""")


def run(source, mcpu):
    """The words of the input and of the output, and the opcodes."""
    program = wavec.compile(source, mcpu=mcpu, verify=True)
    ins, outs = np.random.default_rng(3).integers(0, 1 << 32, 256, np.uint32), np.zeros(256, np.uint32)
    wavec.run(program, "k", 1, 64, [outs, ins, np.int32(8)])
    return ins, outs, opcodes(program)


def raw_load(name, type, resource, offset, scalar_offset=0):
    return f"%{name} = call {type} @llvm.amdgcn.raw.ptr.buffer.load({RESOURCE} %{resource}, i32 {offset}, i32 {scalar_offset}, i32 0)\n"  # noqa: E501


def raw_store(type, value, offset):
    return (
        f"call void @llvm.amdgcn.raw.ptr.buffer.store({type} {value}, {RESOURCE} %target, i32 {offset}, i32 0, i32 0)\n"
    )


def typed(source):
    """Gives each overloaded call a name of its own."""
    parts = source.replace("buffer.store(", "buffer.store.@@(").replace("buffer.load(", "buffer.load.@@(").split("@@")
    return "".join(f"{part}t{number}" for number, part in enumerate(parts[:-1])) + parts[-1]


@pytest.mark.parametrize("mcpu", CHIPS)
@pytest.mark.parametrize("type", ["i8", "half", "i32", "<3 x i16>", "<3 x i32>", "<2 x i64>"])
def test_raw_loads_and_stores(mcpu, type):
    body = "%next = add i32 %at, 16\n" + raw_load("v", type, "source", "%next") + raw_store(type, "%v", "%at")
    checked(typed(with_resources(body, mcpu)), mcpu, trials=1)


@pytest.mark.parametrize("mcpu", CHIPS)
def test_adjacent_buffer_accesses_merge(mcpu):
    body = "%next = or i32 %at, 4\n" + raw_load("a", "i32", "source", "%at") + raw_load("b", "i32", "source", "%next")
    body += raw_store("i32", "%a", "%next") + raw_store("i32", "%b", "%at")
    ins, outs, found = run(typed(with_resources(body, mcpu)), mcpu)
    assert (outs[0::4] == ins[1::4]).all()
    assert (outs[1::4] == ins[0::4]).all()
    assert sum(count for name, count in found.items() if name.startswith("buffer_")) == 2


@pytest.mark.parametrize("mcpu", CHIPS)
@pytest.mark.parametrize(("resource", "scalar_offset"), [("own", "0"), ("source", "%few")])
def test_divergent_scalar_operands_get_a_waterfall(mcpu, resource, scalar_offset):
    body = raw_load("v", "i32", resource, "8", scalar_offset) + raw_store("i32", "%v", "%at")
    ins, outs, _ = run(typed(with_resources(body, mcpu)), mcpu)
    assert (outs[::4] == ins[2 + (np.arange(64) & 12) // 4]).all()


@pytest.mark.parametrize("mcpu", CHIPS)
@pytest.mark.parametrize(("offset", "prefix"), [("%n", "s_buffer_load"), ("%at", "buffer_load")])
def test_scalar_buffer_loads(mcpu, offset, prefix):
    body = f"""
      %bits = ptrtoint {RESOURCE} %source to i128
      %words = bitcast i128 %bits to <4 x i32>
      %next = add nuw i32 {offset}, 4
      %v = call <2 x i32> @llvm.amdgcn.s.buffer.load.v2i32(<4 x i32> %words, i32 %next, i32 0)
      {raw_store("<2 x i32>", "%v", "%at")}"""
    ins, outs, found = run(typed(with_resources(body, mcpu)), mcpu)
    assert (outs[1::4] == (ins[4] if offset == "%n" else ins[2::4])).all()
    assert any(name.startswith(prefix) for name in found)


@pytest.mark.parametrize("mcpu", CHIPS)
def test_buffer_atomics(mcpu):
    body = f"""
      %a = call i32 @llvm.amdgcn.raw.ptr.buffer.atomic.cmpswap.i32(i32 %x, i32 0, {RESOURCE} %target, i32 %at, i32 0, i32 0)
      %b = call i32 @llvm.amdgcn.raw.ptr.buffer.atomic.add.i32(i32 3, {RESOURCE} %target, i32 4, i32 0, i32 0)
      %next = add i32 %at, 8
      {raw_store("i32", "%b", "%next")}"""  # noqa: E501
    ins, outs, _ = run(typed(with_resources(body, mcpu)), mcpu)
    assert (outs[::4] == ins[:64]).all()
    assert (outs[1], sorted(outs[2::4])) == (192, list(range(0, 192, 3)))


@pytest.mark.parametrize("mcpu", CHIPS)
@pytest.mark.parametrize("resource", ["source", "own"])
def test_buffer_pointers_in_a_loop(mcpu, resource):
    body = f"""
      %fat = addrspacecast {RESOURCE} %{resource} to ptr addrspace(7)
      %start = getelementptr i32, ptr addrspace(7) %fat, i32 %lane
      br label %loop
    loop:
      %p = phi ptr addrspace(7) [%start, %entry], [%q, %loop]
      %count = phi i32 [0, %entry], [%more, %loop]
      %sum = phi i32 [0, %entry], [%total, %loop]
      %v = load i32, ptr addrspace(7) %p
      %total = add i32 %sum, %v
      %q = getelementptr i32, ptr addrspace(7) %p, i32 1
      %more = add i32 %count, 1
      %done = icmp eq i32 %more, %n
      br i1 %done, label %end, label %loop
    end:
      %results = addrspacecast {RESOURCE} %target to ptr addrspace(7)
      %result = getelementptr i32, ptr addrspace(7) %results, i32 %lane
      %old = atomicrmw nand ptr addrspace(7) %result, i32 0 monotonic
      %older = atomicrmw add ptr addrspace(7) %result, i32 %total monotonic"""
    ins, outs, found = run(with_resources(body, mcpu), mcpu)
    starts = [lane + ((lane & 12) // 4 if resource == "own" else 0) for lane in range(64)]
    assert outs[:64].tolist() == [(int(ins[start : start + 8].sum()) - 1) % (1 << 32) for start in starts]
    assert ("v_readfirstlane_b32" in found) == (resource == "own")


@pytest.mark.parametrize(("mcpu", "is_buffer"), [("gfx803", True), ("gfx942", True), ("gfx942", False)])
def test_loads_into_lds(mcpu, is_buffer):
    arguments = "ptr addrspace(3) @stage, i32 4"
    call = f"global.load.lds(ptr addrspace(1) %from, {arguments}, i32 0, i32 0)"
    if is_buffer:
        call = f"raw.ptr.buffer.load.lds({RESOURCE} %source, {arguments}, i32 %next, i32 0, i32 0, i32 0)"
    body = f"""
      %next = add i32 %at, 8
      %row = getelementptr i8, ptr addrspace(1) %ins, i32 %at
      %from = getelementptr i8, ptr addrspace(1) %row, i32 8
      call void @llvm.amdgcn.{call}
      %mine = getelementptr i32, ptr addrspace(3) @stage, i32 %lane
      %v = load i32, ptr addrspace(3) %mine
      store i32 %v, ptr addrspace(1) %out"""
    ins, outs, _ = run("@stage = addrspace(3) global [64 x i32] poison\n" + with_resources(body, mcpu), mcpu)
    assert (outs[:64] == ins[2::4]).all()


@pytest.mark.parametrize("mcpu", ["gfx803", "gfx900"])
def test_typed_halves(mcpu):
    format = 12 | 4 << 4  # four unsigned components of 16 bits
    body = f"""
      %v = call <4 x i16> @llvm.amdgcn.raw.ptr.tbuffer.load.v4i16({RESOURCE} %source, i32 %at, i32 0, i32 {format}, i32 0)
      %w = shufflevector <4 x i16> %v, <4 x i16> poison, <4 x i32> <i32 3, i32 2, i32 1, i32 0>
      call void @llvm.amdgcn.raw.ptr.tbuffer.store.v4i16(<4 x i16> %w, {RESOURCE} %target, i32 %at, i32 0, i32 {format}, i32 0)"""  # noqa: E501
    ins, outs, _ = run(with_resources(body, mcpu), mcpu)
    assert (outs.view(np.uint16).reshape(64, 8)[:, :4] == ins.view(np.uint16).reshape(64, 8)[:, 3::-1]).all()
