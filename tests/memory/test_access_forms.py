"""Which instructions plain loads and stores become."""

import numpy as np
import pytest
from support import checked, instructions, kernel, opcodes

import wavec

TABLE = "@table = internal addrspace(3) global [4096 x i32] poison\n"


def through_lds(places, type="i32"):
    """Each lane stores at its own address plus each of these words, and reads them all back after a barrier."""
    lines = [f"%mine = getelementptr {type}, ptr addrspace(3) @table, i32 %lane", f"%s0 = add {type} 0, 0"]
    for n, place in enumerate(places):
        lines += [
            f"%p{n} = getelementptr i32, ptr addrspace(3) %mine, i32 {place}",
            f"%t{n} = add i32 %x, {n}",
            f"%d{n} = bitcast i32 %t{n} to i32" if type == "i32" else f"%d{n} = sext i32 %t{n} to {type}",
            f"store {type} %d{n}, ptr addrspace(3) %p{n}",
        ]
    lines += ['fence syncscope("workgroup") acq_rel', "call void @llvm.amdgcn.s.barrier()"]
    for n in range(len(places)):
        lines += [
            f"%v{n} = load {type}, ptr addrspace(3) %p{n}",
            f"%m{n} = shl {type} %v{n}, {n}",
            f"%s{n + 1} = xor {type} %s{n}, %m{n}",
        ]
    lines += [
        f"%to = getelementptr {type}, ptr addrspace(1) %outs, i32 %lane",
        f"store {type} %s{len(places)}, ptr addrspace(1) %to\nret void",
    ]
    return TABLE + kernel("\n".join(lines))


@pytest.mark.parametrize("mcpu", ["gfx600", "gfx803", "gfx942"])
@pytest.mark.parametrize(
    ("places", "type", "form"),
    [
        ([0, 70, 140, 210], "i32", "2_b32"),
        ([0, 1024, 512, 2048], "i32", "2st64_b32"),
        ([0, 130, 260, 390], "i64", "2_b64"),
    ],
)
def test_near_lds_accesses_are_paired(mcpu, places, type, form):
    found = opcodes(checked(through_lds(places, type), mcpu))
    assert (found["ds_write" + form], found["ds_read" + form]) == (2, 2)


def test_far_pairs_share_a_new_base():
    assert opcodes(checked(through_lds([3000, 3065, 3130, 3195]), "gfx1100"))["ds_load_2addr_b32"] == 2


def test_a_load_is_not_paired_across_a_store_that_may_alias():
    source = TABLE + kernel("""
      %twice = mul i32 %lane, 8
      %p = getelementptr i32, ptr addrspace(3) @table, i32 %twice
      %q = getelementptr i32, ptr addrspace(3) %p, i32 2
      store volatile i32 1, ptr addrspace(3) %p
      store volatile i32 2, ptr addrspace(3) %q
      %skip = and i32 %x, 2
      %r = getelementptr i32, ptr addrspace(3) %p, i32 %skip
      %a = load i32, ptr addrspace(3) %p
      store i32 %x, ptr addrspace(3) %r
      %b = load i32, ptr addrspace(3) %q
      %sum = sub i32 %a, %b
      store i32 %sum, ptr addrspace(1) %out
      ret void""")
    assert "2addr" not in checked(source, "gfx1100").assembly()


def test_m0_is_set_once():
    assert sum("m0" in line for line in instructions(checked(through_lds([0, 701, 1400]), "gfx803"))) == 1


@pytest.mark.parametrize("mcpu", ["gfx700", "gfx900", "gfx1201"])
@pytest.mark.parametrize(("used", "width"), [((2, 2), "dword b32"), ((1, 2), "dwordx2 b64"), ((3, 1), "dwordx3 b96")])
def test_loads_shrink_to_the_words_used(mcpu, used, width):
    source = kernel(f"""
      %p = getelementptr <4 x i32>, ptr addrspace(1) %ins, i32 %lane
      %v = load <4 x i32>, ptr addrspace(1) %p
      %a = extractelement <4 x i32> %v, i32 {used[0]}
      %b = extractelement <4 x i32> %v, i32 {used[1]}
      %c = mul i32 %a, %b
      store i32 %c, ptr addrspace(1) %out
      ret void""")
    loads = [name for name in opcodes(checked(source, mcpu)) if "_load_" in name and name[0] != "s"]
    assert len(loads) == 1
    assert loads[0].rpartition("_")[2] in width.split() or mcpu == "gfx700"


def test_halves_go_straight_to_and_from_the_upper_half():
    source = kernel("""
      %far = getelementptr i8, ptr addrspace(1) %in, i32 258
      %farther = getelementptr i8, ptr addrspace(1) %in, i32 512
      %a = load i16, ptr addrspace(1) %far
      %b = load i16, ptr addrspace(1) %farther
      %low = insertelement <2 x i16> poison, i16 %a, i32 0
      %both = insertelement <2 x i16> %low, i16 %b, i32 1
      store <2 x i16> %both, ptr addrspace(1) %out
      %top = lshr i32 %x, 16
      %half = trunc i32 %top to i16
      %next = getelementptr i8, ptr addrspace(1) %out, i32 256
      store i16 %half, ptr addrspace(1) %next
      ret void""")
    found = opcodes(checked(source, "gfx1030"))
    assert (found["global_load_short_d16_hi"], found["global_store_short_d16_hi"]) == (1, 1)


@pytest.mark.parametrize("mcpu", ["gfx600", "gfx803", "gfx942", "gfx1201"])
def test_scalar_loads_add_an_offset_register(mcpu):
    source = kernel("""
      %index = and i32 %n, 63
      %p = getelementptr i32, ptr addrspace(1) %ins, i32 %index
      %v = load i32, ptr addrspace(1) %p
      store i32 %v, ptr addrspace(1) %out
      ret void""")
    assert not any(name.startswith(("s_addc", "s_add_co", "s_add_nc")) for name in opcodes(checked(source, mcpu)))


def test_gfx12_loads_uniform_bytes_with_the_scalar_unit():
    source = kernel("""
      %p = getelementptr i8, ptr addrspace(1) %ins, i32 5
      %v = load i8, ptr addrspace(1) %p
      %w = sext i8 %v to i32
      store i32 %w, ptr addrspace(1) %out
      ret void""")
    assert opcodes(checked(source, "gfx1201"))["s_load_i8"] == 1


def transfer(call, align):
    """Each lane has 512 bytes of its own on both sides. %some is a length of its own, and %near overlaps %to."""
    return kernel(f"""
      %to = getelementptr [512 x i8], ptr addrspace(1) %outs, i32 %lane
      %from = getelementptr [512 x i8], ptr addrspace(1) %ins, i32 %lane
      %some = and i32 %x, 63
      %byte = trunc i32 %x to i8
      %middle = getelementptr i8, ptr addrspace(1) %to, i32 16
      %shift = and i32 %lane, 28
      %near = getelementptr i8, ptr addrspace(1) %to, i32 %shift
      call void @llvm.{call.replace("P", f"ptr addrspace(1) align {align}")}, i1 false)
      ret void""")


@pytest.mark.parametrize(("mcpu", "align"), [("gfx600", 1), ("gfx803", 4), ("gfx1100", 1)])
@pytest.mark.parametrize("length", ["7", "31", "341", "%some"])
@pytest.mark.parametrize(
    "call", ["memcpy.p1.p1.i32(P %to, P %from", "memmove.p1.p1.i32(P %middle, P %near", "memset.p1.i32(P %to, i8 %byte"]
)
def test_transfers(call, length, mcpu, align):
    checked(transfer(f"{call}, i32 {length}", align), mcpu, trials=1)


def test_a_long_copy_stays_short():
    program = wavec.compile(transfer("memcpy.p1.p1.i32(P %to, P %from, i32 1000000", 4), mcpu="gfx942", verify=True)
    assert len(instructions(program)) < 40


@pytest.mark.parametrize("mcpu", ["gfx900", "gfx1100", "gfx1201"])
def test_pieces_of_one_private_access_share_their_base(mcpu):
    source = """define <8 x i32> @f(ptr addrspace(5) %p) {
      %q = getelementptr inbounds i8, ptr addrspace(5) %p, i32 16
      %v = load <8 x i32>, ptr addrspace(5) %q
      ret <8 x i32> %v
    }"""
    assert not any("add" in name for name in opcodes(wavec.compile(source, mcpu=mcpu, verify=True)))


def test_a_private_base_that_may_be_negative_takes_no_offset():
    source = """define i32 @f(ptr addrspace(5) %p) {
      %q = getelementptr i8, ptr addrspace(5) %p, i32 16
      %v = load i32, ptr addrspace(5) %q
      ret i32 %v
    }"""
    assert "offset:" not in wavec.compile(source, mcpu="gfx900").assembly()


@pytest.mark.parametrize("mcpu", ["gfx803", "gfx942", "gfx1010"])
def test_unaligned_lds(mcpu):
    source = TABLE + kernel("""
      %p = getelementptr [19 x i8], ptr addrspace(3) @table, i32 %lane
      %q = getelementptr <4 x i32>, ptr addrspace(1) %ins, i32 %lane
      %r = getelementptr <4 x i32>, ptr addrspace(1) %outs, i32 %lane
      %v = load <4 x i32>, ptr addrspace(1) %q
      store volatile <4 x i32> %v, ptr addrspace(3) %p, align 1
      %w = load volatile <4 x i32>, ptr addrspace(3) %p, align 1
      store <4 x i32> %w, ptr addrspace(1) %r
      ret void""")
    checked(source, mcpu)


@pytest.mark.parametrize("form", ["load", "gather", "expandload"])
def test_masked_accesses(form):
    vector, mask, pointer = "<4 x i32>", "<4 x i1> %mask", "ptr addrspace(1)"
    loads = {
        "load": f"load.v4i32.p1({pointer} %in, i32 4",
        "gather": f"gather.v4i32.v4p1(<4 x {pointer}> align 4 %places",
        "expandload": "expandload.v4i32(ptr align 4 %flat",
    }
    source = kernel(f"""
      %flat = addrspacecast {pointer} %in to ptr
      %bits = trunc i32 %lane to i4
      %mask = bitcast i4 %bits to <4 x i1>
      %places = getelementptr i32, {pointer} %in, {vector} <i32 0, i32 1, i32 2, i32 3>
      %v = call {vector} @llvm.masked.{loads[form]}, {mask}, {vector} zeroinitializer)
      %to = getelementptr {vector}, {pointer} %outs, i32 %lane
      call void @llvm.masked.store.v4i32.p1({vector} %v, {pointer} align 16 %to, {mask})
      ret void""")
    ins, outs = np.arange(100, 168, dtype=np.int32), np.full((64, 4), -1, np.int32)
    wavec.run(wavec.compile(source, mcpu="gfx1100", verify=True), "k", 1, 64, [outs, ins, np.int32(0)])
    chosen = np.arange(64)[:, None] >> np.arange(4) & 1
    steps = chosen.cumsum(axis=1) - 1 if form == "expandload" else np.arange(4)
    assert (outs == np.where(chosen, ins[:64, None] + steps, -1)).all()


@pytest.mark.parametrize("mcpu", ["gfx700", "gfx1100"])
def test_append_counts_the_lanes(mcpu):
    source = TABLE + kernel("""
      %p = getelementptr i32, ptr addrspace(3) @table, i32 3
      store volatile i32 5, ptr addrspace(3) %p
      call void @llvm.amdgcn.s.barrier()
      %old = call i32 @llvm.amdgcn.ds.append.p3(ptr addrspace(3) %p, i1 false)
      call void @llvm.amdgcn.s.barrier()
      %new = load volatile i32, ptr addrspace(3) %p
      store i32 %new, ptr addrspace(1) %out
      ret void""")
    outs = np.zeros(64, np.int32)
    wavec.run(wavec.compile(source, mcpu=mcpu, verify=True), "k", 1, 64, [outs, outs.copy(), np.int32(0)])
    assert (outs == 69).all()


def test_a_resource_takes_the_scalar_part_of_an_address():
    source = kernel("""
      %index = ashr i32 %x, 28
      %p = getelementptr i32, ptr addrspace(1) %in, i32 %index
      %v = load i32, ptr addrspace(1) %p
      store i32 %v, ptr addrspace(1) %out
      ret void""")
    checked(source, "gfx600")
    direct = source.replace("ptr addrspace(1) %in, i32 %index", "ptr addrspace(1) %ins, i32 %index")
    assert not any("add" in name for name in opcodes(checked(direct, "gfx600")))


def test_addresses_made_from_integers_keep_their_parts():
    source = kernel("""
      %base = ptrtoint ptr addrspace(1) %outs to i64
      %bytes = shl i32 %lane, 2
      %wide = zext i32 %bytes to i64
      %sum = add i64 %wide, %base
      %moved = add i64 %sum, 128
      %p = inttoptr i64 %moved to ptr addrspace(1)
      store i32 %x, ptr addrspace(1) %p
      ret void""")
    assert not any("add" in name for name in opcodes(checked(source, "gfx900")))


@pytest.mark.parametrize("mcpu", ["gfx900", "gfx1030"])
def test_only_a_volatile_access_with_something_after_it_is_waited_for(mcpu):
    source = kernel("store volatile i32 %x, ptr addrspace(1) %out\n" * 2 + "ret void")
    _, between, after = checked(source, mcpu).assembly().split("global_store")
    assert "s_waitcnt" in between
    assert "s_waitcnt" not in after


@pytest.mark.parametrize("mcpu", ["gfx803", "gfx900", "gfx1100"])
@pytest.mark.parametrize("sides", ["i16 32767, i16 %half", "i16 %half, i16 -2"])
def test_an_upper_half_or_a_constant_is_stored_without_a_shift(mcpu, sides):
    body = f"""  %odd = trunc i32 %lane to i1
      %high = lshr i32 %x, 16
      %half = trunc i32 %high to i16
      %r = select i1 %odd, {sides}
      store i16 %r, ptr addrspace(1) %out
      ret void"""
    names = opcodes(checked(kernel(body), mcpu))
    assert any("d16_hi" in name for name in names) == (mcpu != "gfx803")
