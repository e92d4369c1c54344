"""The 16-bit immediates that have parts with names: counters, hardware registers, messages and delays."""

from wavec.isa.chips import Chip
from wavec.isa.formats import Field, Words, parse_fields
from wavec.native import Final

_WAITCNT_GFX6: Final = parse_fields("vmcnt=3:0 expcnt=6:4 lgkmcnt=11:8")
_WAITCNT_GFX9: Final = parse_fields("vmcnt=3:0+15:14 expcnt=6:4 lgkmcnt=11:8")
_WAITCNT_GFX10: Final = parse_fields("vmcnt=3:0+15:14 expcnt=6:4 lgkmcnt=13:8")
_WAITCNT_GFX11: Final = parse_fields("vmcnt=15:10 expcnt=2:0 lgkmcnt=9:4")

DEPENDENCY_COUNTERS: Final = parse_fields(
    "depctr_hold_cnt=7 depctr_sa_sdst=0 depctr_va_vdst=15:12 depctr_va_sdst=11:9 depctr_va_ssrc=8 depctr_va_vcc=1 "
    "depctr_vm_vsrc=4:2"
)
DELAY_FIELDS: Final = parse_fields("instid0=3:0 instskip=6:4 instid1=10:7")
DELAY_KINDS: Final = [
    "NO_DEP", "VALU_DEP_1", "VALU_DEP_2", "VALU_DEP_3", "VALU_DEP_4", "TRANS32_DEP_1", "TRANS32_DEP_2", "TRANS32_DEP_3",
    "FMA_ACCUM_CYCLE_1", "SALU_CYCLE_1", "SALU_CYCLE_2", "SALU_CYCLE_3",
]  # fmt: skip
DELAY_SKIPS: Final = ["SAME", "NEXT", "SKIP_1", "SKIP_2", "SKIP_3", "SKIP_4"]

# Rows: the first and last chip level, and names with their numbers.
_HARDWARE_REGISTERS: Final = [
    (1200, 1200, "WAVE_MODE=1 WAVE_STATUS=2 WAVE_STATE_PRIV=4 WAVE_GPR_ALLOC=5 WAVE_LDS_ALLOC=6 WAVE_TRAP_CTRL=19"),
    (1200, 1200, "WAVE_EXCP_FLAG_PRIV=17 WAVE_EXCP_FLAG_USER=18 WAVE_SCRATCH_BASE_LO=20 WAVE_SCRATCH_BASE_HI=21"),
    (1200, 1200, "WAVE_HW_ID1=23 WAVE_HW_ID2=24 WAVE_SCHED_MODE=26 SHADER_CYCLES_LO=29 SHADER_CYCLES_HI=30"),
    (600, 1200, "MODE=1 STATUS=2 GPR_ALLOC=5 LDS_ALLOC=6 IB_STS=7"),
    (600, 1150, "TRAPSTS=3"),
    (600, 950, "HW_ID=4"),
    (900, 1150, "SH_MEM_BASES=15"),
    (900, 1030, "TBA_LO=16 TBA_HI=17 TMA_LO=18 TMA_HI=19"),
    (940, 950, "XCC_ID=20"),
    (1010, 1150, "FLAT_SCR_LO=20 FLAT_SCR_HI=21"),
    (1010, 1200, "HW_ID1=23 HW_ID2=24"),
    (1010, 1013, "XNACK_MASK=22"),
    (1010, 1030, "POPS_PACKER=25"),
    (1030, 1150, "SHADER_CYCLES=29"),
]
_MESSAGES: Final = [
    (600, 1200, "INTERRUPT=1"),
    (900, 1200, "GS_ALLOC_REQ=9"),
    (800, 1030, "SAVEWAVE=4"),
    (900, 1150, "STALL_WAVE_GEN=5 HALT_WAVES=6"),
    (900, 1030, "ORDERED_PS_DONE=7 EARLY_PRIM_DEALLOC=8 GET_DOORBELL=10"),
    (1010, 1030, "GET_DDID=11"),
    (1100, 1200, "HS_TESSFACTOR=2 DEALLOC_VGPRS=3 RTN_GET_DOORBELL=128 RTN_GET_DDID=129 RTN_GET_TMA=130"),
    (1100, 1200, "RTN_GET_REALTIME=131 RTN_SAVE_WAVE=132 RTN_GET_TBA=133 RTN_GET_TBA_TO_PC=134"),
]
# The messages that take an operation, and those operations.
MESSAGE_PARTS: Final = (
    "MSG_GS=2 MSG_GS_DONE=3 MSG_SYSMSG=15 GS_OP_NOP=0 GS_OP_CUT=1 GS_OP_EMIT=2 GS_OP_EMIT_CUT=3 "
    "SYSMSG_OP_ECC_ERR_INTERRUPT=1 SYSMSG_OP_REG_RD=2 SYSMSG_OP_HOST_TRAP_ACK=3 SYSMSG_OP_TTRACE_PC=4"
)


def numbered(text: str, prefix: str = "") -> dict[str, int]:
    return {prefix + item.partition("=")[0]: int(item.partition("=")[2]) for item in text.split()}


def _names_on(chip: Chip, rows: list[tuple[int, int, str]], prefix: str) -> dict[str, int]:
    return numbered(" ".join([text for first, last, text in rows if first <= chip.level <= last]), prefix)


def hardware_registers(chip: Chip) -> dict[str, int]:
    return _names_on(chip, _HARDWARE_REGISTERS, "HW_REG_")


def messages(chip: Chip) -> dict[str, int]:
    return _names_on(chip, _MESSAGES, "MSG_")


def pack_hardware_register(register: int, first_bit: int = 0, width: int = 32) -> int:
    return register | first_bit << 6 | width - 1 << 11


def waitcnt_fields(chip: Chip) -> dict[str, Field]:
    """vmcnt, expcnt and lgkmcnt, in that order."""
    if chip.generation >= 10:
        return _WAITCNT_GFX10 if chip.generation == 10 else _WAITCNT_GFX11
    return _WAITCNT_GFX9 if chip.generation == 9 else _WAITCNT_GFX6


def pack_counts(fields: dict[str, Field], counts: dict[str, int]) -> int:
    """A counter that is left out, or whose count is too large for its field, is not waited for."""
    words = Words()
    for name, field in fields.items():
        words.put(field, min(counts.get(name, field.limit), field.limit - 1))
    return words.first


def unpack_counts(fields: dict[str, Field], bits: int) -> dict[str, int]:
    """Only the counters that are waited for."""
    words = Words(bits)
    return {name: words.get(field) for name, field in fields.items() if words.get(field) != field.limit - 1}


def _name_of(number: int, names: dict[str, int]) -> str:
    for name, value in names.items():
        if value == number:
            return name
    return ""


def _delay_text(bits: int) -> str:
    parts = []
    for name, field in DELAY_FIELDS.items():
        choices, value = DELAY_SKIPS if name == "instskip" else DELAY_KINDS, Words(bits).get(field)
        if value >= len(choices) or bits >> 11:
            return hex(bits)
        if value:
            parts.append(f"{name}({choices[value]})")
    return " | ".join(parts) or "0"


def immediate_text(opcode_name: str, bits: int, chip: Chip) -> str:
    """As assembly writes it: by name wherever the names say every bit."""
    if opcode_name == "s_waitcnt":
        fields = waitcnt_fields(chip)
        counts = unpack_counts(fields, bits)
        if counts and pack_counts(fields, counts) == bits:
            return " ".join([f"{name}({count})" for name, count in counts.items()])
    elif opcode_name == "s_delay_alu":
        return _delay_text(bits)
    elif opcode_name.startswith(("s_getreg", "s_setreg")):
        register = _name_of(bits & 63, hardware_registers(chip)) or str(bits & 63)
        return (
            f"hwreg({register})" if bits >> 6 == 31 << 5 else f"hwreg({register}, {bits >> 6 & 31}, {(bits >> 11) + 1})"
        )
    elif opcode_name.startswith("s_sendmsg"):
        message = _name_of(bits, messages(chip))
        if message:
            return f"sendmsg({message})"
    elif opcode_name in ("s_nop", "s_sleep", "s_setprio", "s_trap", "s_barrier_wait"):
        return "-1" if bits == 0xFFFF else str(bits)
    return hex(bits)
