"""A chip: a processor with its `-mattr` features, and everything that a pass may ask about it."""

from wavec.errors import InternalError, UsageError
from wavec.isa.opcode import Opcode
from wavec.isa.processors import LEVELS, processor_names, processor_rows
from wavec.isa.tables import OpcodeTable
from wavec.native import Final, final
from wavec.suggest import did_you_mean

# Settings of xnack and sramecc, numbered as in the ELF flags.
UNSUPPORTED: Final = 0
ANY: Final = 1
DISABLED: Final = 2
ENABLED: Final = 3

_SWITCHES: Final = (
    "wavefrontsize32 wavefrontsize64 xnack sramecc cumode tgsplit unaligned-access-mode unaligned-scratch-access "
    "unaligned-buffer-access unaligned-ds-access enable-flat-scratch architected-sgprs real-true16 flat-for-global "
    "fast-fmaf mad-mac-f32-insts packed-fp32-ops vopd trap-handler precise-memory enable-ds128 promote-alloca"
)
# These only tune LLVM's own passes or allow more than wavec uses, so any setting gives right code.
_IGNORED: Final = (
    "load-store-opt si-scheduler dumpcode DumpCode unsafe-ds-offset-folding enable-prt-strict-null half-rate-64-ops "
    "max-private-element-size-4 max-private-element-size-8 max-private-element-size-16 auto-waitcnt-before-barrier "
    "back-off-barrier relaxed-buffer-oob-mode nsa-encoding partial-nsa-encoding fp32-denormals fp64-fp16-denormals "
    "fp64-denormals fp16-denormals fp-exceptions code-object-v3 safe-smem-prefetch block-vgpr-csr"
)


@final
class Chip:
    def __init__(self, row: list[str], switches: dict[str, bool]) -> None:
        traits = row[3].split(",")
        level = LEVELS[row[2]]
        generation = level // 100
        self.name = row[0]
        self.instruction_set = row[2]
        self.level = level  # 600, 700, 800, 810, 900..950 (gfx90a is 910), 1010..1030, 1100, 1150, 1200
        self.generation = generation
        self.is_generic = self.name.endswith("-generic")  # needs code object version 6
        # Code for a generic processor has to allow for the errata of all that it runs on.
        self.runs_on_gfx950 = level == 950 or level == 940
        self.runs_on_gfx1150 = level == 1150 or (level == 1100 and self.is_generic)
        self.switches = switches  # the -mattr features that were given
        self.features = ",".join([("+" if on else "-") + feature for feature, on in switches.items()])
        cdna2, cdna3 = 910 <= level < 1000, 940 <= level < 1000

        # Modes.
        wave64 = switches.get("wavefrontsize64", False) or not switches.get("wavefrontsize32", True)
        self.wave_size = 64 if generation < 10 or wave64 else 32
        self.mask_words = self.wave_size // 32
        self.xnack_setting = _setting("xnack", traits, switches)
        self.sramecc_setting = _setting("sramecc", traits, switches)
        self.xnack = self.xnack_setting in (ANY, ENABLED)  # the code must be right if it is on
        self.sramecc = self.sramecc_setting in (ANY, ENABLED)
        self.cumode = generation < 10 or switches.get("cumode", False)  # a workgroup stays on one compute unit
        self.tgsplit = cdna2 and switches.get("tgsplit", False)
        self.target_id = self.name + _suffix("sramecc", self.sramecc_setting) + _suffix("xnack", self.xnack_setting)
        self.elf_machine = int(row[1], 16)
        self.elf_flags = (
            self.elf_machine | self.xnack_setting << 8 | self.sramecc_setting << 10 | int(self.is_generic) << 24
        )

        # Arithmetic.
        self.constant_bus_limit = 2 if generation >= 10 else 1
        self.reads_one_scalar = self.constant_bus_limit == 1
        self.has_vop3_literal = generation >= 10
        self.has_inv2pi = generation >= 8
        self.has_16bit_insts = generation >= 8
        self.has_packed_insts = generation >= 9
        self.has_packed_f32 = cdna2 and switches.get("packed-fp32-ops", True)
        self.has_mad_mix = self.instruction_set == "gfx900"
        self.has_fma_mix = level >= 904
        self.has_mad_f32 = level < 1030 and not cdna3 and switches.get("mad-mac-f32-insts", True)
        self.has_fast_fma_f32 = switches.get("fast-fmaf", generation >= 9 or "fast-fma" in traits)
        self.has_full_rate_64 = cdna2
        self.has_frexp_bug = generation == 6  # the mantissa of an infinity is NaN
        self.has_div_scale_bug = generation == 6  # the flag of v_div_scale_f64 cannot be trusted
        self.has_fp8_widening_bug = level == 942  # v_cvt_f32_fp8 and _bf8 need SDWA even for byte 0
        self.has_narrow_sine_range = generation < 9  # v_sin and v_cos take at most 256 turns
        self.has_integer_clamp = generation >= 8
        self.has_scalar_floats = level >= 1150
        self.has_sdwa = 8 <= generation <= 10
        self.has_dpp = generation >= 8
        self.has_dpp8 = generation >= 10
        self.has_dual_issue = generation >= 11 and self.wave_size == 32 and switches.get("vopd", True)
        self.has_mfma = 908 <= level < 1000
        self.has_wmma = generation >= 11
        self.has_ieee_mode = generation < 12  # MODE has the IEEE and DX10_CLAMP bits
        self.has_null_register = generation >= 10
        # A pair that reads two even or two odd VGPRs through one port may not wait until both are written.
        self.has_dual_issue_interlock_bug = generation == 11
        self.issues_valu_twice = generation >= 10 and self.wave_size == 64  # once for each half of the wave
        self.has_cmpx_errata = 1010 <= level < 1030
        self.has_sgpr_forwarding_bug = generation == 12  # a write to a pair that the VALU has read needs a wait
        self.valu_reads_scc = 9 <= generation <= 10  # as a source operand
        self.cmpx_writes_sgpr = generation < 10
        # Whether assembly names the halves of a VGPR, as v0.l and v0.h.
        self.has_true16_syntax = generation >= 11 and switches.get("real-true16", generation == 11)
        # Most 16-bit results clear the upper half. Those with HAS_OP_SEL, and all from gfx10 on, keep it.
        self.zeroes_high_16 = generation <= 9
        self.d16_loads_keep_other_half = generation >= 9 and not self.sramecc
        self.has_unpacked_d16 = level == 800

        # Memory. Offset ranges are in bytes and inclusive.
        self.has_addr64 = generation <= 7
        self.has_flat = generation >= 7
        self.has_global = generation >= 9
        self.has_scratch_insts = generation >= 9
        self.has_architected_flat_scratch = cdna3 or generation >= 11
        self.has_scratch_without_address = cdna3 or level >= 1030
        self.has_scratch_with_both_addresses = cdna3 or generation >= 11
        self.has_aperture_registers = generation >= 9
        self.has_16_lds_banks = "16-lds-banks" in traits
        self.has_images = not cdna3
        self.has_dwordx3 = generation >= 7
        self.has_scalar_dwordx3 = generation >= 12
        self.has_store_counter = generation >= 10
        self.has_split_counters = generation >= 12
        self.flat_offset_bits = 0 if generation < 9 else 12 if generation == 10 else 24 if generation == 12 else 13
        self.max_global_offset = (1 << self.flat_offset_bits - 1) - 1 if generation >= 9 else 0
        self.min_global_offset = -self.max_global_offset - 1 if generation >= 9 else 0
        self.max_flat_offset = 0 if 1010 <= level < 1030 else self.max_global_offset  # gfx10.1 drops the offset
        self.min_flat_offset = self.min_global_offset if generation >= 12 else 0
        self.max_buffer_offset = 0x7FFFFF if generation >= 12 else 0xFFF
        self.max_smem_offset = (
            1020 if generation == 6 else 0xFFFFFFFC if generation == 7 else 0xFFFFF if generation < 12 else 0x7FFFFF
        )
        self.has_smem_register_and_offset = generation >= 9
        self.buffer_soffset_takes_constants = generation < 12
        self.lds_needs_m0 = generation <= 8
        self.lds_offset_needs_positive_base = generation == 6
        self.lds_size = 32768 if generation == 6 else 163840 if level == 950 else 65536  # for one workgroup
        self.lds_granule = 256 if generation == 6 else 1280 if level == 950 else 512
        self.lds_banks = 16 if "16-lds-banks" in traits else 32
        unaligned = switches.get("unaligned-access-mode", True)  # HSA turns the mode on
        self.unaligned_global = unaligned and switches.get("unaligned-buffer-access", generation >= 7)
        self.unaligned_scratch = unaligned and switches.get("unaligned-scratch-access", generation >= 9)
        self.unaligned_lds = unaligned and switches.get("unaligned-ds-access", generation >= 9)
        self.has_lds_misaligned_bug = 1010 <= level < 1030 and not self.cumode

        # What a wave starts with.
        self.has_architected_sgprs = switches.get("architected-sgprs", generation >= 12)
        self.has_packed_work_item_ids = cdna2 or generation >= 11
        self.has_kernarg_preload = cdna2
        self.has_sgpr_init_bug = "sgpr-init-bug" in traits  # the descriptor must ask for exactly 96 SGPRs
        self.has_user_sgpr_init_bug = "user-sgpr-init-bug" in traits and self.wave_size == 32
        self.max_user_sgprs = 16

        # Registers and occupancy.
        self.has_agprs = self.has_mfma
        self.has_unified_registers = cdna2  # AGPRs follow the VGPRs in one file, and memory instructions take them
        self.needs_aligned_vgprs = cdna2  # a tuple starts at an even register
        self.max_vgprs = 256
        self.max_agprs = 256 if self.has_agprs else 0
        # s0 up to here may be allocated; VCC, FLAT_SCRATCH and XNACK_MASK come on top.
        self.max_sgprs = 106 if generation >= 10 else 100 if generation < 8 else 90 if self.has_sgpr_init_bug else 102
        self.sgpr_encoding_granule = 8
        wide = 2 if self.wave_size == 32 else 1
        self.vgpr_encoding_granule = 8 if cdna2 else 4 * wide
        self.vgpr_granule = 12 * wide if "more-vgprs" in traits else 8 * wide if level >= 1030 or cdna2 else 4 * wide
        self.vgpr_file_size = 768 * wide if "more-vgprs" in traits else 512 * wide if level >= 910 else 256
        self.max_waves = 8 if cdna2 else 10 if generation < 10 else 20 if level < 1030 else 16  # on one SIMD
        self.simds = 2 if generation >= 10 and self.cumode else 4  # that share one workgroup's LDS
        self.lds_pool_size = max(self.lds_size, 65536 if self.cumode else 131072)
        self.max_workgroup_size = 1024

        self.table = OpcodeTable(self.instruction_set, self.mask_words)

    def __repr__(self) -> str:
        return self.target_id

    def find_opcode(self, name: str) -> Opcode | None:
        return self.table.find(name)

    def opcode(self, name: str) -> Opcode:
        found = self.table.find(name)
        if found is None:
            raise InternalError(f"{self.name} has no {name}")
        return found

    @property
    def has_slow_multiply(self) -> bool:
        """Whether three full-rate instructions are cheaper than a 32-bit vector multiply."""
        return self.opcode("v_mul_lo_u32").cost > 3

    def vector_registers(self, vgprs: int, agprs: int) -> int:
        """How much of the vector register file a wave takes."""
        return (vgprs + 3 & ~3) + agprs if self.has_unified_registers and agprs else max(vgprs, agprs)

    def extra_sgprs(self, uses_vcc: bool, uses_flat_scratch: bool) -> int:
        """The special registers that count as SGPRs of the wave."""
        if 8 <= self.generation <= 9:
            if uses_flat_scratch or self.has_architected_flat_scratch:
                return 6
            if self.xnack:
                return 4
        elif self.generation < 8 and uses_flat_scratch:
            return 4
        return 2 if uses_vcc else 0

    def waves_for_vgprs(self, count: int) -> int:
        """Waves on one SIMD, if each takes `count` vector registers."""
        blocks = max(1, -(-count // self.vgpr_granule))
        return max(1, min(self.max_waves, self.vgpr_file_size // (blocks * self.vgpr_granule)))

    def vgprs_for_waves(self, waves: int) -> int:
        """The most vector registers that allow so many waves. In a unified file this includes the AGPRs."""
        share = self.vgpr_file_size // min(waves, self.max_waves) // self.vgpr_granule * self.vgpr_granule
        return min(share, 512 if self.has_unified_registers else 256)

    def waves_for_sgprs(self, count: int) -> int:
        """Waves on one SIMD, if each takes `count` SGPRs, the extra ones included."""
        waves = self.max_waves
        while waves > 5 and count > self.sgprs_for_waves(waves):
            waves -= 1
        return waves

    def sgprs_for_waves(self, waves: int) -> int:
        """The most SGPRs, the extra ones included, that allow so many waves."""
        if self.generation >= 10:
            return 108
        if self.generation >= 8:
            return 80 if waves >= 10 else 88 if waves == 9 else 100 if waves == 8 else 108
        return 128 - 8 * min(waves, 10) if waves >= 6 else 108

    def waves_for_lds(self, size: int, workgroup_size: int) -> int:
        """Waves on the fullest SIMD, if each workgroup takes `size` bytes of LDS."""
        waves_in_group = max(1, -(-workgroup_size // self.wave_size))
        groups = self.max_waves * self.simds // waves_in_group
        if waves_in_group > 1:
            groups = min(groups, 16 if self.cumode else 32)  # each needs a barrier
        if size:
            groups = min(groups, self.lds_pool_size // (-(-size // self.lds_granule) * self.lds_granule))
        return max(1, min(self.max_waves, -(-groups * waves_in_group // self.simds)))

    def occupancy(self, vgprs: int, sgprs: int, lds: int = 0, workgroup_size: int = 64) -> int:
        return min(self.waves_for_vgprs(vgprs), self.waves_for_sgprs(sgprs), self.waves_for_lds(lds, workgroup_size))


def _setting(feature: str, traits: list[str], switches: dict[str, bool]) -> int:
    if feature not in traits:
        return UNSUPPORTED
    if feature not in switches:
        return ANY
    return ENABLED if switches[feature] else DISABLED


def _suffix(feature: str, setting: int) -> str:
    return f":{feature}+" if setting == ENABLED else f":{feature}-" if setting == DISABLED else ""


def _read_switches(features: str) -> dict[str, bool]:
    switches: dict[str, bool] = {}
    for item in features.replace(",", " ").split():
        name, enabled = item.lstrip("+-"), not item.startswith("-")
        if name in _SWITCHES.split():
            switches[name] = enabled
        elif name not in _IGNORED.split() and not (enabled and _only_describes_the_processor(name)):
            raise UsageError(f"unsupported feature '{item}'{did_you_mean(name, _SWITCHES.split())}")
    if switches.get("precise-memory"):
        raise UsageError("unsupported feature '+precise-memory'")
    if switches.get("wavefrontsize32") and switches.get("wavefrontsize64"):
        raise UsageError("wavefrontsize32 and wavefrontsize64 exclude each other")
    return switches


def _only_describes_the_processor(feature: str) -> bool:
    """Front ends list the instructions that the processor has. The opcode tables know them already."""
    return feature.endswith(("-insts", "-inst", "-swap")) or feature.startswith("atomic-") or feature in (
        "dpp", "dpp8", "fp64", "gws", "gds", "s-memrealtime", "flat-address-space", "fmaf",
    )  # fmt: skip


_chips: Final[dict[str, Chip]] = {}


def find_chip(mcpu: str, features: str = "") -> Chip:
    """The chip for `-mcpu` and `-mattr`. `mcpu` may be a target id such as `gfx90a:xnack-`."""
    key = mcpu + " " + features
    chip = _chips.get(key)
    if chip is None:
        chip = _chips.setdefault(key, _make_chip(mcpu, features))
    return chip


def _make_chip(mcpu: str, features: str) -> Chip:
    parts = (mcpu or "generic").split(":")
    for part in parts[1:]:
        if part not in ("xnack+", "xnack-", "sramecc+", "sramecc-"):
            raise UsageError(f"a target id takes xnack or sramecc with + or - after it, not '{part}'")
    switches = _read_switches(",".join([part[-1:] + part[:-1] for part in parts[1:]] + [features]))
    for row in processor_rows():
        if parts[0] == row[0] or parts[0] in row[4:]:
            if switches.get("wavefrontsize32") and LEVELS[row[2]] < 1000:
                raise UsageError(f"{row[0]} has no wavefrontsize32")
            return Chip(row, switches)
    raise UsageError(f"unknown processor '{parts[0]}'{did_you_mean(parts[0], processor_names())}")


def chip_for_elf_flags(flags: int, wave_size: int = 0) -> Chip:
    """The chip that an ELF header names. A `wave_size` of 0 is the processor's default."""
    for row in processor_rows():
        if int(row[1], 16) == flags & 0xFF:
            features = [f"+wavefrontsize{wave_size}"] if wave_size else []
            for feature, setting in (("xnack", flags >> 8 & 3), ("sramecc", flags >> 10 & 3)):
                if setting >= DISABLED:
                    features.append(("+" if setting == ENABLED else "-") + feature)
            return find_chip(row[0], ",".join(features))
    raise UsageError(f"unknown processor number {flags & 0xFF:#x} in the ELF flags")
