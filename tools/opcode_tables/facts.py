"""What llvm-mc cannot tell: implicit operands, side effects, accumulators and costs. All go by the opcode's name."""

import re

# Debugging, prefetching and ray-tracing opcodes whose operands fit none of the patterns of their format.
LEFT_OUT = re.compile(
    r"s_atc_probe|s_(buffer_)?prefetch_|image_bvh(8|_dual)|ds_bvh_stack_p|v_illegal|v_swap_b16|v_mfma_ld_scale"
    r"|buffer_store_lds"
)

_VECTOR_MEMORY = r"(flat|global|scratch|t?buffer|image)_"
_CACHE_CONTROL = r"s_dcache|s_gl1_inv|buffer_(wb|inv|gl[01]_inv)|global_(inv|wb)"
_LDS_WITHOUT_MEMORY = r"ds_(swizzle|b?permute|nop)"
_LDS_COUNTERS = r"ds_(gws|append|consume|ordered|\w+_gs_reg)"
_LDS_ATOMIC = rf"ds_(?!load|store_|{_LDS_WITHOUT_MEMORY[3:]}|gws)"
_EXEC_LOGIC = r"s_\w+_(save|wr)exec|s_subvector_loop"
FLAGS = {
    "reads_scc": r"s_(addc|subb|cselect|cmov|cbranch_scc)",
    "writes_scc": r"s_(add|sub|addc|subb|addk|min|max|abs|absdiff)_[iu]32|s_(n?and|n?or|xn?or|not|lsh[lr]|ashr|bfe)"
    r"|s_(cmp|bitcmp|wqm|bcnt|quadmask|barrier_signal_isfirst|barrier_leave|alloc_vgpr)",
    "reads_exec": rf"v_(?!readlane|writelane)|l?ds_|exp|(?!{_CACHE_CONTROL}){_VECTOR_MEMORY}"
    rf"|{_EXEC_LOGIC}|s_cbranch_exec",
    "writes_exec": rf"v_cmps?x_|{_EXEC_LOGIC}|s_cbranch_(\w_fork|join)",
    "reads_vcc": r"v_div_fmas|s_cbranch_vcc",
    "reads_m0": rf"[sv]_(movrel|swaprel)|s_(sendmsg(halt)?|ttracedata)$|s_set_gpr_idx|v_interp_(p1_|p1l|p2_legacy|mov)"
    rf"|lds_|\w+_lds_|ds_\w+_addtid|{_LDS_COUNTERS}|\w+_block$",
    "loads": rf"\w+_(load|atomic)|image_(sample|gather|get|bvh)|{_LDS_ATOMIC}",
    "stores": rf"\w+_(store(_|$)|atomic|load_lds)|{_LDS_ATOMIC}",
    "side_effect": rf"{_CACHE_CONTROL}|{_LDS_COUNTERS}|exp|s_([gs]etreg|mem(real)?time|set_gpr_idx|setvskip|get_waveid)"
    r"|[sv]_(movrel|swaprel)|v_(nop|pipeflush|clrexcp)|ds_nop",
    "branch": r"s_(branch|cbranch_(?!g_fork|join)|call|subvector_loop)",
    "ends_flow": r"s_(branch|endpgm|setpc|rfe|code_end)",
    "transcendental": r"v_(s_)?(rcp|rsq|sqrt|exp|log|sin|cos)_",
    "matrix": r"v_(mfma|smfmac|wmma|swmmac)_",
    "cross_lane": r"v_(readlane|readfirstlane|writelane|permlane|mfma|smfmac|wmma|swmmac)|ds_(swizzle|b?permute)",
    "early_clobber": r"v_(m?qsad|wmma|swmmac)",
    "compare": r"[sv]_(bit)?cmp",
}
CONTROL = re.compile(
    r"s_(setpc|swappc|call|rfe|cbranch|subvector|sendmsg|wait|version|(get_|wakeup_)?barrier|sleep|alloc_vgpr)"
)
# These read their result's registers, which the assembly does not repeat.
ACCUMULATES = re.compile(
    r"[sv]_(pk_)?(mac|fmac)_|v_(dot\dc|dot2acc|smfmac|swmmac|cvt_pkaccum|writelane|permlanex?16(_var)?_b32)"
    r"|v_interp_p2_f32$|s_(cmovk?|addk|mulk|bitset\d)_|(?!\w+format)\w+_load_\w*d16|\w+_load_d16_hi_format"
)
# Sources whose inline constants differ between chips, or that llvm-mc encodes wrongly. They take registers only.
UNRELIABLE_CONSTANTS = re.compile(r"(v_pk_fmac_f16|v_cvt_scalef32_sr_pk_fp4_f32) 0")
EXCHANGES = re.compile(r"v_(swap|swaprel|permlane\d\d_swap)_")

_COMMUTES = re.compile(
    r"[sv]_(pk_)?(add|add3|addc|mul|n?and|n?or|or3|xn?or|xor3|m(in|ax)(imum)?3?|med3|minmax|maxmin|mad|mac|madak|fma"
    r"|fmac|fmaak|xad|absdiff|sad|dot\d(c|acc)?)_(?!not|saveexec|legacy_f32|\w*iu\d|\w*fp8_bf8|\w*bf8_fp8)"
    r"|v_ma[cd]_legacy_f32"
)
_MIRRORED = {"lt": "gt", "gt": "lt", "le": "ge", "ge": "le", "nlt": "ngt", "ngt": "nlt", "nle": "nge", "nge": "nle"}


def flags_of(name: str, level: int, result_words: int) -> list[str]:
    flags = [flag for flag, pattern in FLAGS.items() if re.match(pattern, name)]
    needs_lds_limit = level < 900 and name.startswith("ds_") and not re.match(_LDS_WITHOUT_MEMORY, name)
    if (needs_lds_limit or (level < 1100 and name.startswith("v_interp_p2_f"))) and "reads_m0" not in flags:
        flags.append("reads_m0")
    large_matrix = re.match("v_s?mfma", name) and result_words > 4
    forwards_wrongly = level == 1100 and re.match("v_mad_[iu]64", name)
    return flags + ["early_clobber"] * bool(large_matrix or forwards_wrongly)


def swapped_name(name: str) -> str:
    """The name that the opcode with sources 0 and 1 exchanged has, if a chip has it."""
    if compare := re.fullmatch(r"([sv]_cmps?x?)_(?!class)([a-z]+)_(\w+)", name):
        return f"{compare[1]}_{_MIRRORED.get(compare[2], compare[2])}_{compare[3]}"
    if reversible := re.fullmatch(r"(v_(?:sub|lshl|lshr|ashr))(rev)?(_(?!add|or)\w+)", name):
        return reversible[1] + ("" if reversible[2] else "rev") + reversible[3]
    return name if _COMMUTES.match(name) else ""


def _passes(name: str, level: int) -> int:
    if "wmma" in name or "swmmac" in name:
        return (16 if level < 1200 else 8) // (2 if name.endswith("iu4") else 1)
    rows = int(re.findall(r"_(\d+)x", name)[0])
    if name.endswith("f64"):
        return 4 if rows == 4 else 16 if level == 950 else 8
    doubled_rate = level >= 940 and not re.search(r"_\d+b_|_f32$|f8f6f4", name)
    return 2 if rows == 4 else rows // (4 if doubled_rate else 2)


def cost_of(name: str, level: int) -> int:
    if re.match(FLAGS["matrix"], name):
        return _passes(name, level)
    if re.match(FLAGS["transcendental"], name):
        return 4
    if 910 <= level < 1000:
        return 1
    if re.match(r"v_mul_(lo|hi)_[iu]32$|v_mad_[iu]64", name):
        return 4
    return 8 if re.match(r"v_\w+_f64", name) else 2 if re.match(r"v_(lsh[lr]|ashr|cmp)\w*_[biu]64", name) else 1


_TYPES = {"f16": "f16", "bf16": "bf16", "f32": "f32", "xf32": "f32", "f64": "f64"} | dict.fromkeys(
    ("i16", "u16", "b16"), "i16"
)
_INTEGER_SOURCES = re.compile(
    r"(v_(ldexp|cmpx?_class|trig_preop|cvt_pk(accum)?_u8|cvt_sr|cvt_scalef32_sr)_\w+ 1|v_cvt_pk_u8_f32 2"
    r"|v_(smfmac|swmmac)\w+ 2|v_sat_pk\w+ 0|v_sad_u16 -?\d|s_(pack|cvt_hi|sext)\w+ \d|v_cvt_pk_[iu]16_[iu]32 \d)$"
)


def guess_type(name: str, source: int, words: int) -> str:
    """The type that the name gives a source, or the result if `source` is -1. Probes correct the narrow ones."""
    named = re.findall(r"(?:_|(?<=\d))((?:bf|fp|xf|iu|[fiub])\d+)", name.replace("scalef32", "scale")) or [""]
    is_product = bool(re.match(r"v_(dot|mfma|smfmac|wmma|swmmac|mad_[iu](32|64)_)", name))
    like_result = source < 0 or (is_product and source >= 2)
    kind = _TYPES.get(named[0] if like_result else named[-1], "bits")
    if _INTEGER_SOURCES.match(f"{name} {source}") or (name.startswith("v_cvt_f32_ubyte") and source == 0):
        return "bits"
    if "scalef32" in name and source == (2 if re.search(r"_sr_|_2xpk|_pk_(fp|bf)[48]_f32", name) else 1):
        return "f32"
    holds_pair = (
        name.startswith("v_pk_")
        or (is_product and not like_result and "_mad_" not in name)
        or (words > 1 and kind.endswith("16"))
    )
    holds_pair |= source < 0 and bool(re.match(r"[sv]_cvt_(scalef32_)?pk_", name))
    if holds_pair and (kind.endswith("16") or (name.startswith("v_pk_") and words == 2)):
        return "packed_f32" if name.startswith("v_pk_") and words == 2 else "packed_" + kind
    return kind
