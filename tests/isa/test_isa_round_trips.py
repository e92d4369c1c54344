"""The encoder, printer, decoder and parser agree with each other and with llvm-mc, on every opcode."""

import re
import subprocess
from functools import cache
from random import Random

import pytest
from isa_samples import llvm_assemble, machine_code, random_instruction

from wavec.isa.chips import find_chip
from wavec.isa.decoder import DecodeError, decode
from wavec.isa.encoder import encoded_size
from wavec.isa.parser import parse_instruction
from wavec.isa.printer import format_instruction

CHIPS = [
    *[(name, "") for name in ("gfx600", "gfx700", "gfx803", "gfx900", "gfx908", "gfx90a", "gfx942", "gfx950")],
    *[(name, "") for name in ("gfx1010", "gfx1030", "gfx1100", "gfx1201")],
    ("gfx1151", "+wavefrontsize64"),
    ("gfx1200", "+wavefrontsize64"),
]


@cache
def samples(chip):
    random = Random(chip.name)
    instructions = [random_instruction(random, opcode, chip) for opcode in chip.table.all_opcodes()]
    return [(format_instruction(each, chip), machine_code(each, chip)) for each in instructions]


def assert_round_trip(text, code, chip):
    decoded, size = decode(code, 0, chip)
    assert (size, encoded_size(decoded, chip), machine_code(decoded, chip)) == (len(code), len(code), code), text
    for line in {text, format_instruction(decoded, chip)}:
        assert machine_code(parse_instruction(line, chip), chip) == code, line


@pytest.mark.llvm
@pytest.mark.parametrize(("mcpu", "features"), CHIPS)
def test_llvm_mc_assembles_our_text_to_our_bytes(mcpu, features):
    chip = find_chip(mcpu, features)
    theirs = llvm_assemble([text for text, _ in samples(chip)], chip)
    assert len(theirs) > 750
    assert [(text, code, other) for (text, code), other in zip(samples(chip), theirs) if code != other] == []


@pytest.mark.parametrize(("mcpu", "features"), CHIPS)
def test_decoding_and_parsing_give_the_same_bytes_back(mcpu, features):
    chip = find_chip(mcpu, features)
    for text, code in samples(chip):
        assert_round_trip(text, code, chip)


WRITTEN = {
    "gfx700": """
        s_load_dword s0, s[2:3], 0x12345; s_mov_b64 flat_scratch, s[0:1]; s_mov_b32 ttmp3, m0
        buffer_load_dword v1, v[2:3], s[4:7], 0 addr64 offset:4; v_readlane_b32 s1, v2, 63
        exp mrt0 v1, v1, v2, v2 done compr vm; s_sendmsg sendmsg(MSG_GS, GS_OP_EMIT, 2)
        tbuffer_load_format_x v0, off, s[0:3], 0 format:[BUF_DATA_FORMAT_32,BUF_NUM_FORMAT_FLOAT]""",
    "gfx900": """
        v_add_u32 v0, v1, s2; v_add_f32 v0, -abs(v1), neg(1.0); v_mov_b32 v0, 3.25; v_add_f16 v0, 1.5, v1
        v_add_u16_sdwa v0, sext(v1), s2 src0_sel:BYTE_1; v_cmp_eq_u32_sdwa s[2:3], v1, 7 src0_sel:WORD_1 src1_sel:DWORD
        v_mov_b32 v0, v1 row_bcast:31 bound_ctrl:0; s_waitcnt vmcnt(33) & lgkmcnt(1)
        s_set_gpr_idx_on s0, gpr_idx(SRC0,DST)
        ds_swizzle_b32 v0, v1 offset:swizzle(BITMASK_PERM,"01pi0"); ds_swizzle_b32 v0, v1 offset:swizzle(BROADCAST,8,3)
        ds_swizzle_b32 v0, v1 offset:swizzle(REVERSE,8); ds_read2_b32 v[0:1], v2 offset0:2*3 offset1:1<<7
        global_load_dword v0, v1, s[2:3] offset:-4096; buffer_load_dword off, s[0:3], 0 lds
        s_mov_b64 s[0:1], 0xffffffff
        v_mul_f64 v[0:1], 0.15915494309189532, v[2:3]; s_mov_b32 xnack_mask_hi, src_shared_base
        v_interp_p2_f16 v0, -v1, attr3.y, v2 high; buffer_load_dword v[0:1], off, s[0:3], s4 tfe""",
    "gfx942": """
        v_mfma_f64_16x16x4_f64 a[0:7], v[8:9], a[10:11], 1.0 neg:[1,0,1]; global_store_dword v[0:1], a3, off sc0 nt sc1
        v_mfma_f32_4x4x1f32 v[0:3], v4, v5, 0 cbsz:2 abid:1; v_cvt_f32_fp8_sdwa v0, v1 src0_sel:BYTE_2
        v_fma_mix_f32 v0, -v1, 1.0, 2.0 op_sel_hi:[1,0,1]; v_pk_mul_f32 v[0:1], v[2:3], 2.0 op_sel_hi:[1,0]""",
    "gfx1030": """
        image_sample_l v[0:2], [v9, v4, v7], s[0:7], s[8:11] dmask:0x7 dim:SQ_RSRC_IMG_2D
        scratch_load_dword v0, off, off offset:8; s_waitcnt_depctr depctr_vm_vsrc(0)
        s_setreg_b32 hwreg(HW_REG_MODE, 4, 2), s0
        tbuffer_store_format_xy v[0:1], off, s[0:3], 0 format:[BUF_FMT_32_32_FLOAT]""",
    "gfx1100": """
        v_dual_fmaak_f32 v0, v1, v2, 0x40490fdb :: v_dual_mov_b32 v3, 0x40490fdb; v_add_f16 v0.h, v1.l, v2.h
        v_dual_cndmask_b32 v1, v4, v2 :: v_dual_lshlrev_b32 v6, 2, v3; v_add_f16_e64 v200.h, v1.h, s2
        v_dual_fmac_f32 v1, s4, v2 :: v_dual_fmamk_f32 v6, v5, 0x1234, v4; v_cmpx_lt_u32_e64 s0, 0x1234
        global_load_dword v0, v[0:1], off; s_andn2_b32 s0, m0, null; v_cndmask_b32 v0, v1, v2
        s_delay_alu instid0(VALU_DEP_2) | instskip(SKIP_1) | instid1(SALU_CYCLE_1); s_sendmsg sendmsg(MSG_DEALLOC_VGPRS)
        image_sample_d v0, [v1, v3, v5, v7, v[10:11]], s[0:7], s[8:11] dmask:0x1 dim:SQ_RSRC_IMG_2D
        tbuffer_load_format_x v0, off, s[0:3], 0 format:[BUF_FMT_8_8_8_8_SINT]""",
    "gfx1201": """
        v_max_f32 v0, v1, v2; s_add_u32 s0, s1, s2; s_wait_alu depctr_sa_sdst(0) depctr_va_vcc(0)
        global_inv scope:SCOPE_DEV
        global_atomic_add_u32 v0, v1, v2, s[0:1] th:TH_ATOMIC_NT_RETURN; v_cvt_f32_fp8_e64 v0, v1 byte_sel:1
        v_dual_max_num_f32 v0, v1, v2 :: v_dual_add_nc_u32 v3, s0, v3; s_load_b96 s[0:2], s[4:5], s6 offset:-0x10""",
}


@pytest.mark.llvm
@pytest.mark.parametrize("mcpu", WRITTEN)
def test_lines_as_people_write_them(mcpu):
    chip = find_chip(mcpu)
    lines = [line.strip() for line in re.split("[;\n]", WRITTEN[mcpu].strip())]
    codes = llvm_assemble(lines, chip)
    assert [(line, code) for line, code in zip(lines, codes) if isinstance(code, str)] == []
    for line, code in zip(lines, codes):
        assert_round_trip(line, code, chip)
    assert llvm_assemble([format_instruction(decode(code, 0, chip)[0], chip) for code in codes], chip) == codes


@pytest.mark.llvm
@pytest.mark.shared
@pytest.mark.parametrize("mcpu", ["gfx700", "gfx803", "gfx942", "gfx1030", "gfx1100", "gfx1201"])
def test_what_llc_writes(mcpu, shared):
    chip = find_chip(mcpu)
    lines = set()
    for path in Random(mcpu).sample(sorted((shared / "suites/core").rglob("*.ll")), 3):
        command = ["llc-22", "-mtriple=amdgcn--", f"-mcpu={mcpu}", "-show-mc-encoding", str(path), "-o", "-"]
        text = subprocess.run(command, capture_output=True, text=True, timeout=60, check=False).stdout
        lines.update(re.findall(r"^\t(\w.*?)\s*; encoding: \[([0-9a-fx,]*)\]", text, re.MULTILINE))
    assert len(lines) > 20
    for line, listed in sorted(lines):
        assert_round_trip(line, bytes(int(byte, 0) for byte in listed.split(",")), chip)


@pytest.mark.parametrize("mcpu", ["gfx700", "gfx900", "gfx950", "gfx1030", "gfx1100", "gfx1201"])
def test_damaged_code_is_decoded_or_refused(mcpu):
    chip, random = find_chip(mcpu), Random(mcpu)
    refused = 0
    for _, code in samples(chip):
        damaged = bytearray(code + random.randbytes(random.choice([0, 8])))
        damaged[random.randrange(len(code))] = random.randrange(256)
        try:
            assert format_instruction(decode(bytes(damaged), 0, chip)[0], chip)
        except DecodeError:
            refused += 1
    assert 0 < refused < len(samples(chip)) / 2
