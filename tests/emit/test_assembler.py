import random
import re

import pytest
from emit_helpers import summary
from support import HSA, llvm_mc, tool

import wavec
from wavec.assembler.assemble import assemble
from wavec.assembler.listing import disassemble

BY_HAND = """
.set first, 4   ; a comment
count = (first << 1) + 2 * 3 | 1 // another
.text
.globl k
.p2align 8
.type k,@function
k:  s_mov_b32 s0, count - 100
    /* over two
       lines */ s_load_dwordx2 s[first:first+1], s[0:1], 0x10
    global_load_dword v[first], v[0:1], off offset:first*8
    s_getpc_b64 s[2:3]
.Lhere: s_add_u32 s2, s2, (.Lend-.Lhere)&4294967295
    s_add_u32 s2, s2, text@rel32@lo+4
    s_cbranch_vccz .Lend
    s_branch .Lhere
.Lend: s_endpgm
.size k, .-k
.set later, -7 / 2
.rodata
.p2align 6
.amdhsa_kernel k
  .amdhsa_user_sgpr_kernarg_segment_ptr 1
  .amdhsa_next_free_vgpr max(first + 1, 2)
  .amdhsa_next_free_sgpr 12
.end_amdhsa_kernel
text: .asciz "a;b\\n\\001\\""
.balign 4
.short later, 010, 3 > 2
.data
.quad text + 2, .Lend - k
"""
CALLS = """
@g = addrspace(1) global i32 5
@z = internal addrspace(1) global [4 x i32] zeroinitializer
@text = private addrspace(4) constant [4 x i8] c"a;\\22\\FF"
declare void @elsewhere(ptr addrspace(4))
define internal void @f(i32 %n) noinline {
  %more = icmp ne i32 %n, 0
  br i1 %more, label %again, label %done
again:
  store volatile i32 %n, ptr addrspace(1) @z
  call void @elsewhere(ptr addrspace(4) @text)
  br label %done
done:
  ret void
}
define amdgpu_kernel void @k(i32 %count) {
  store i32 %count, ptr addrspace(1) @g
  call void @f(i32 %count)
  ret void
}
"""


@pytest.mark.llvm
@pytest.mark.parametrize("mcpu", ["gfx900", "gfx1030"])
def test_a_handwritten_file_assembles_as_with_llvm_mc(mcpu):
    assert summary(assemble(BY_HAND.encode(), mcpu)) == summary(llvm_mc(BY_HAND, mcpu))


@pytest.mark.llvm
@pytest.mark.parametrize("mcpu", ["gfx803", "gfx942", "gfx1100", "gfx1201"])
def test_llcs_output_assembles_and_its_listing_too(mcpu):
    source = tool("llc-22", f"-mtriple={HSA}", f"-mcpu={mcpu}", stdin=CALLS.encode())
    code = llvm_mc(source.decode(), mcpu)
    assert summary(assemble(source)) == summary(code)
    listing = disassemble(code)
    assert "elsewhere@gotpcrel32@lo+" in listing
    assert summary(assemble(listing.encode(), mcpu))["sections"][".text"][-1] == summary(code)["sections"][".text"][-1]


@pytest.mark.llvm
@pytest.mark.parametrize(
    "lines",
    [
        "s_nop 0|.La = .|s_nop 1|s_branch .La|.long . - .La",
        "s_nop 0|s_branch .|.quad ., .",
        ".long size|a: s_nop 0|size = . - a|s_nop 0",
        "n = 2|s_waitcnt vmcnt(n) & lgkmcnt(0)|s_getreg_b32 s0, hwreg(HW_REG_MODE, n, 1)",
        "n = 2|s_mov_b64 s[n : n + 1], 0|ds_read_b32 v[n/2], v1 offset:1+n * 4",
        's_add_u32 s0, s0, "a:b[c"@rel32@lo+4|S_BRANCH "d[e"|"d[e":',
        "v_mov_b32 v0, .5|v_mov_b32 v0, -1e3|v_mov_b32 v0, 0x1e3",
        '.section "données", "a"|.ascii "\\x4\\18\\b\\\\"|.section .database, "a"|.skip 2, 1',
        ".globl a, b|a:|b: s_nop 0",
    ],
)
def test_idioms_assemble_as_with_llvm_mc(lines):
    source = lines.replace("|", "\n")
    assert summary(assemble(source.encode(), "gfx900")) == summary(llvm_mc(source, "gfx900"))


def test_a_name_keeps_bytes_that_are_spaces_in_latin_1():
    assert list(summary(assemble(".globl voilà\nvoilà: s_branch voilà".encode(), "gfx900"))["symbols"]) == ["voilà"]


def test_files_as_people_save_them():
    saved = b"\xef\xbb\xbf; \xff\xfe\r\n" + BY_HAND.replace("\n", "\r\n").replace("    ", "\t").encode().rstrip()
    assert assemble(saved, "gfx900") == assemble(BY_HAND.encode(), "gfx900")


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("s_branch nowhere", "'nowhere' is not defined"),
        ("s_mov_b32 s0, vc_lo", "'vc_lo' is not defined"),
        (".long .Lnowhere", "'.Lnowhere' is not defined"),
        ("a: s_branch a + 2", "cannot reach"),
        ('.ascii "\\q"', "stands for no byte"),
        ('.ascii "\\777"', "stands for no byte"),
        ("/* s_nop 0", "does not end"),
        (". = 8", "cannot be set"),
        (".fill 1, 8, -1", "outside the range"),
        ("ds_read_b32 v0, v1 offset:4 offset:8", "given twice"),
        ("s_mov_b32 s" + "9" * 5000 + ", 0", "expected a register"),
        ("a:\na:", "'a' is defined twice"),
        (".long a\na = b\nb = a", "defined by itself"),
        (".macro m", "the directive .macro is not supported"),
        (".zero 1 << 40", "outside the range"),
        (".long " + "(" * 5000, "nested too deeply"),
        ("a: .zero 1 << 18\ns_branch a", "cannot reach"),
        ("a: .zero b - a + 4\nb:", "depends on the distance"),
        (".amdhsa_kernel k\n.amdhsa_next_free_vgprs 1", "did you mean '.amdhsa_next_free_vgpr'"),
        (".amdhsa_kernel k\n.end_amdhsa_kernel", "next_free_vgpr is missing"),
        ('.amdgcn_target "amdgcn-amd-amdhsa--gfx942"', "is for gfx942, not for gfx900"),
        (".amdgpu_metadata\na: &a [1]\nb: *a\n.end_amdgpu_metadata", "aliases"),
    ],
    ids=lambda text: text[:30],
)
def test_errors(source, message):
    with pytest.raises(wavec.CompileError, match=message):
        assemble(source.encode(), "gfx900")


def test_mutated_files_assemble_or_are_refused():
    generator = random.Random(3)
    tokens = re.findall(r"[\w.]+|\W", BY_HAND)
    refused = 0
    for _ in range(200):
        mutated = list(tokens)
        mutated[generator.randrange(len(tokens))] = generator.choice([*tokens, "", "é", "-1", "9" * 30])
        try:
            assemble("".join(mutated).encode(), "gfx900")
        except wavec.CompileError:
            refused += 1
    assert 50 < refused < 200


def test_a_prefetch_size_cannot_reach_the_trap_bits_of_gfx11():
    with pytest.raises(wavec.CompileError, match="outside the range"):
        assemble(b".amdhsa_kernel k\n.amdhsa_inst_pref_size 64", "gfx1100")
