"""Intrinsics that look at other lanes, run against the IR's meaning."""

import pytest
from support import checked, kernel, opcodes

import wavec

CHIPS = ["gfx803", "gfx942", "gfx1030", "gfx1100", "gfx1201"]
STORE = "store i32 %r, ptr addrspace(1) %out\nret void"


def in_some_lanes(body):
    """Runs `body` in the lanes whose %x is odd. It may use %early, a comparison that all lanes made."""
    return kernel(f"""
  %early = icmp ult i32 %lane, 41
  %odd = trunc i32 %x to i1
  br i1 %odd, label %some, label %join
some:
{body}
  br label %join
join:
  %p = phi i32 [%v, %some], [%lane, %entry]
  %r = select i1 %early, i32 %p, i32 %x
{STORE}""")


def folded(mask):
    return f"%high = lshr i64 {mask}, 29\n%both = xor i64 %high, {mask}\n%v = trunc i64 %both to i32"


ANYWHERE = {
    "ballot of an earlier comparison": "%m = call i64 @llvm.amdgcn.ballot.i64(i1 %early)\n" + folded("%m"),
    "ballot of all": "%m = call i64 @llvm.amdgcn.ballot.i64(i1 true)\n" + folded("%m"),
    "ballot of a scalar": "%c = icmp ne i32 %n, 7\n%m = call i64 @llvm.amdgcn.ballot.i64(i1 %c)\n" + folded("%m"),
    "ballot of mixed logic": "%c = icmp ugt i32 %x, 99\n%d = or i1 %c, %early\n"
    "%m = call i64 @llvm.amdgcn.ballot.i64(i1 %d)\n" + folded("%m"),
    "icmp": "%m = call i64 @llvm.amdgcn.icmp.i64.i32(i32 %x, i32 %n, i32 38)\n" + folded("%m"),
    "inverse ballot": "%m = call i64 @llvm.amdgcn.ballot.i64(i1 %early)\n%s = shl i64 %m, 1\n"
    "%c = call i1 @llvm.amdgcn.inverse.ballot.i64(i64 %s)\n%v = select i1 %c, i32 %n, i32 5",
    "first lane of a pair": "%w = zext i32 %x to i64\n%y = mul i64 %w, 81985529216486895\n"
    "%m = call i64 @llvm.amdgcn.readfirstlane.i64(i64 %y)\n" + folded("%m"),
    "write a lane": "%l = and i32 %n, 31\n%v = call i32 @llvm.amdgcn.writelane.i32(i32 %n, i32 %l, i32 %x)",
    "count": "%l = call i32 @llvm.amdgcn.mbcnt.lo(i32 %n, i32 0)\n%h = call i32 @llvm.amdgcn.mbcnt.hi(i32 -1, i32 %l)\n"
    "%v = and i32 %h, 63",
    "shift in rows": "%v = call i32 @llvm.amdgcn.update.dpp.i32(i32 %n, i32 %x, i32 275, i32 5, i32 14, i1 false)",
    "shift of a scalar": "%v = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 %n, i32 273, i32 15, i32 15, i1 false)",
    "shift of a constant": "%v = call i32 @llvm.amdgcn.update.dpp.i32(i32 0, i32 9, i32 273, i32 15, i32 15, i1 false)",
    "swizzle": "%v = call i32 @llvm.amdgcn.ds.swizzle(i32 %x, i32 1055)",
    "backward permute": "%a = shl i32 %lane, 2\n%b = add i32 %a, 12\n"
    "%v = call i32 @llvm.amdgcn.ds.bpermute(i32 %b, i32 %x)",
}


@pytest.mark.parametrize("mcpu", ["gfx803", "gfx942", "gfx1100"])
@pytest.mark.parametrize("case", ANYWHERE)
def test_in_divergent_code(case, mcpu):
    checked(in_some_lanes(ANYWHERE[case]), mcpu, trials=1)


IN_WHOLE_WAVES = {
    "v_writelane_b32": "%l = and i32 %n, 31\n%r = call i32 @llvm.amdgcn.writelane.i32(i32 %n, i32 %l, i32 %x)",
    "v_readlane_b32": "%l = and i32 %n, 31\n%r = call i32 @llvm.amdgcn.readlane.i32(i32 %x, i32 %l)",
    "ds_permute_b32": "%a = mul i32 %lane, 12\n%r = call i32 @llvm.amdgcn.ds.permute(i32 %a, i32 %x)",
    "v_permlanex16_b32": "%r = call i32 @llvm.amdgcn.permlanex16.i32(i32 poison, i32 %x, i32 %n, i32 1985229328, "
    "i1 false, i1 false)",
    "v_mov_b32_dpp": "%r = call i32 @llvm.amdgcn.mov.dpp8.i32(i32 %x, i32 342391)",
}


@pytest.mark.parametrize("mcpu", CHIPS)
@pytest.mark.parametrize("opcode", IN_WHOLE_WAVES)
def test_in_whole_waves(opcode, mcpu):
    source = kernel(f"{IN_WHOLE_WAVES[opcode]}\n{STORE}")
    if opcode in ("v_permlanex16_b32", "v_mov_b32_dpp") and mcpu in CHIPS[:2]:
        with pytest.raises(wavec.CompileError, match="not supported"):
            wavec.compile(source, mcpu=mcpu)
    else:
        assert opcodes(checked(source, mcpu, trials=1))[opcode] == 1


def test_a_ballot_of_a_comparison_in_its_block_is_free():
    body = f"%c = icmp ugt i32 %x, %n\n%r = call i32 @llvm.amdgcn.ballot.i32(i1 %c)\n{STORE}"
    assert not opcodes(checked(kernel(body), "gfx1100"))["s_and_b32"]


def permuted_then(operation, old, rows):
    return in_some_lanes(
        f"%d = call i32 @llvm.amdgcn.update.dpp.i32(i32 {old}, i32 %x, i32 274, i32 {rows}, i32 15, i1 false)\n"
        f"%v = {operation}"
    )


@pytest.mark.parametrize("mcpu", ["gfx942", "gfx1100"])
@pytest.mark.parametrize(
    ("operation", "old", "rows", "folds"),
    [
        ("add i32 %d, %lane", 0, 15, True),
        ("sub i32 %lane, %d", 0, 5, True),
        ("sub i32 %d, %lane", 0, 15, True),
        ("sub i32 %d, %lane", 0, 10, False),
        ("and i32 %lane, %d", -1, 15, True),
        ("and i32 %lane, %d", 0, 10, False),
        ("add i32 %d, %lane", 7, 15, False),
        ("mul i32 %d, %d", 0, 15, False),
    ],
)
def test_a_permutation_folds_into_its_user(operation, old, rows, folds, mcpu):
    program = checked(permuted_then(operation, old, rows), mcpu, trials=1)
    assert opcodes(program)["v_mov_b32_dpp"] == (not folds)


@pytest.mark.parametrize("mcpu", ["gfx600", "gfx1100"])
@pytest.mark.parametrize("source", ["%x", "%n"])
@pytest.mark.parametrize("operation", ["add", "xor", "min", "umin", "and"])
def test_wave_reductions(operation, source, mcpu):
    checked(
        in_some_lanes(f"%v = call i32 @llvm.amdgcn.wave.reduce.{operation}.i32(i32 {source}, i32 0)"), mcpu, trials=1
    )
