"""Each opcode's one name: the gfx11 mnemonic if gfx11 has the operation."""

import re

DATA_TYPES = {
    "ubyte": "u8", "sbyte": "i8", "ushort": "u16", "sshort": "i16", "byte": "b8", "short": "b16", "dword": "b32",
    "dwordx2": "b64", "dwordx3": "b96", "dwordx4": "b128", "dwordx8": "b256", "dwordx16": "b512",
}  # fmt: skip
ATOMICS = {
    "swap": "swap_b", "cmpswap": "cmpswap_b", "add": "add_u", "sub": "sub_u", "csub": "csub_u", "smin": "min_i",
    "umin": "min_u", "smax": "max_i", "umax": "max_u", "and": "and_b", "or": "or_b", "xor": "xor_b", "inc": "inc_u",
    "dec": "dec_u", "fcmpswap": "cmpswap_f", "fmin": "min_f", "fmax": "max_f",
}  # fmt: skip

# Rows: the chip levels, a pattern, and its replacement. All that match apply, in order.
ALL = range(600, 1300)
RENAMES: list[tuple[range, str, str]] = [
    (range(600, 800), r"^v_(add|sub|subrev)_i32", r"v_\1_co_u32"),
    (range(800, 900), r"^v_(add|sub|subrev)_u32", r"v_\1_co_u32"),
    (ALL, r"^v_(add|sub|subrev)_([iu](16|32))$", r"v_\1_nc_\2"),
    (ALL, r"^v_addc_(co_)?", "v_add_co_ci_"),
    (ALL, r"^v_subb(rev)?_(co_)?", r"v_sub\1_co_ci_"),
    (ALL, r"^v_mad_co_", "v_mad_"),
    (ALL, r"^s_add_co_ci_", "s_addc_"),
    (ALL, r"^s_sub_co_ci_", "s_subb_"),
    (ALL, r"^s_(add|sub|addk)_co_", r"s_\1_"),
    (ALL, r"_num(_|$)", r"\1"),
    (ALL, r"^v_(mul|fma|fmac)_legacy_f32", r"v_\1_dx9_zero_f32"),
    (ALL, r"^v_cvt_pk(rtz|norm)_", r"v_cvt_pk_\1_"),
    (ALL, r"^v_cvt_rpi_", "v_cvt_nearest_"),
    (ALL, r"^v_cvt_flr_", "v_cvt_floor_"),
    (ALL, r"^v_ffbh_u32", "v_clz_i32_u32"),
    (ALL, r"^v_ffbl_b32", "v_ctz_i32_b32"),
    (ALL, r"^v_ffbh_i32", "v_cls_i32"),
    (ALL, r"_tru_", "_t_"),
    (ALL, r"^v_dot2c_f32_f16", "v_dot2acc_f32_f16"),
    (ALL, r"^s_(and|or)n2_", r"s_\1_not1_"),
    (ALL, r"^s_(and|or)n1_", r"s_\1_not0_"),
    (ALL, r"^s_ff1_", "s_ctz_"),
    (ALL, r"^s_flbit_i32_b", "s_clz_i32_u"),
    (ALL, r"^s_flbit_i32", "s_cls_i32"),
    (ALL, r"^s_inst_prefetch", "s_set_inst_prefetch_distance"),
    (ALL, r"^s_wait_alu", "s_waitcnt_depctr"),
    (ALL, r"^export$", "exp"),
    (ALL, r"^ds_(param|direct)_load", r"lds_\1_load"),
    (ALL, r"^ds_(read|write|wrxchg)2st64", r"ds_\1_2addr_stride64"),
    (ALL, r"^ds_(read|write|wrxchg)2", r"ds_\1_2addr"),
    (ALL, r"^ds_read", "ds_load"),
    (ALL, r"^ds_write", "ds_store"),
    (ALL, r"^ds_wrxchg", "ds_storexchg"),
    (ALL, r"_format_d16(_hi)?_", r"_d16\1_format_"),
    (ALL, r"_(load|store)_(\w+?)_(d16_hi|d16|addtid)$", r"_\1_\3_\2"),
    (ALL, r"^ds_(load|store)_(d16_hi|d16)_(\w+)", r"ds_\1_\3_\2"),
    (ALL, r"_atomic_sub_clamp_", "_atomic_csub_"),
    (ALL, r"^image_atomic_(add|sub|inc|dec)_uint", r"image_atomic_\1"),
    (ALL, r"^image_atomic_(min|max)_uint", r"image_atomic_u\1"),
    (ALL, r"^image_atomic_(min|max)_int", r"image_atomic_s\1"),
    (ALL, r"^image_atomic_(min|max)_flt", r"image_atomic_f\1"),
]


def _matrix_name(mnemonic: str, result_words: int) -> str:
    """The spelling of gfx942, which gives the number of blocks."""
    found = re.fullmatch(r"(v_mfma_\w+_(\d+)x(\d+)x\d+)(f32|f16|f64|i8|bf16_1k)", mnemonic)
    if found is None:
        return mnemonic
    blocks = 64 * result_words // (int(found[2]) * int(found[3])) // (2 if found[4] == "f64" else 1)
    return f"{found[1]}_{f'{blocks}b_' * (blocks > 1)}{found[4].removesuffix('_1k')}"


def canonical_name(mnemonic: str, level: int, result_words: int) -> str:
    name = _matrix_name(mnemonic, result_words)
    for levels, pattern, replacement in RENAMES:
        if level in levels:
            name = re.sub(pattern, replacement, name)
    stem, _, last = name.rpartition("_")
    if last in DATA_TYPES and re.search("_(load|store)", stem):
        return f"{stem}_{DATA_TYPES[last]}"
    atomic = re.fullmatch(r"((?!image)\w+_atomic)_([a-z]+)(_x2)?", name)
    if atomic and atomic[2] in ATOMICS:
        return f"{atomic[1]}_{ATOMICS[atomic[2]]}{64 if atomic[3] else 32}"
    return name
