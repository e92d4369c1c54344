"""Reads immediates that assembly writes by name: counters, hwreg(), sendmsg(), swizzle() and buffer formats."""

from wavec.isa import immediates
from wavec.isa.buffer_formats import DATA_FORMATS, NUMBER_FORMATS, unified_formats
from wavec.isa.formats import Field, Words
from wavec.isa.scanner import Scanner
from wavec.native import Final

_INDEXED_OPERANDS: Final = ["SRC0", "SRC1", "SRC2", "DST"]
_VERSIONS: Final = "GFX7=0 GFX10=4 GFX11=6 GFX12=9 W64_BIT=8192 W32_BIT=16384 MDP_BIT=32768"
_SWIZZLES: Final = ["QUAD_PERM", "BITMASK_PERM", "BROADCAST", "SWAP", "REVERSE", "FFT", "ROTATE"]


def read_immediate(scanner: Scanner, opcode_name: str) -> int:
    """The 16 bits of a scalar instruction's immediate."""
    if scanner.sees_number():
        return scanner.integer(-0x8000, 0x10000) & 0xFFFF
    if opcode_name == "s_waitcnt":
        return _counts(scanner, immediates.waitcnt_fields(scanner.chip))
    if opcode_name == "s_waitcnt_depctr":
        bits = _counts(scanner, immediates.DEPENDENCY_COUNTERS)
        return bits if scanner.chip.level >= 1030 else bits & ~0x80  # hold_cnt came with gfx10.3
    if opcode_name == "s_delay_alu":
        return _delay(scanner)
    if opcode_name == "s_version":
        return _version(scanner)
    if scanner.accept_call("hwreg"):
        value = _hardware_register(scanner)
    elif scanner.accept_call("sendmsg"):
        value = _message(scanner)
    elif scanner.accept_call("gpr_idx"):
        value = 0
        while not scanner.sees(")"):
            value |= 1 << scanner.choice(_INDEXED_OPERANDS, "SRC0, SRC1, SRC2 or DST")
            scanner.accept(",")
    else:
        raise scanner.error("expected an immediate")
    scanner.expect(")")
    return value


def _counts(scanner: Scanner, fields: dict[str, Field]) -> int:
    counts: dict[str, int] = {}
    while not counts or not scanner.at_end():
        name = list(fields)[scanner.choice(list(fields), "a counter")]
        scanner.expect("(")
        counts[name] = scanner.integer(0, fields[name].limit)
        scanner.expect(")")
        if not scanner.accept("&"):
            scanner.accept(",")
    return immediates.pack_counts(fields, counts)


def _delay(scanner: Scanner) -> int:
    words, names = Words(), list(immediates.DELAY_FIELDS)
    while True:
        name = names[scanner.choice(names, "instid0, instskip or instid1")]
        scanner.expect("(")
        choices = immediates.DELAY_SKIPS if name == "instskip" else immediates.DELAY_KINDS
        words.put(immediates.DELAY_FIELDS[name], scanner.choice(choices, "a kind of delay"))
        scanner.expect(")")
        if not scanner.accept("|"):
            return words.first


def _version(scanner: Scanner) -> int:
    names = immediates.numbered(_VERSIONS, "UC_VERSION_")
    value = _named(scanner, names, 0x10000)
    while scanner.accept("|"):
        value |= _named(scanner, names, 0x10000)
    return value


def _named(scanner: Scanner, names: dict[str, int], limit: int) -> int:
    if scanner.sees_number():
        return scanner.integer(0, limit)
    if scanner.peek_word() not in names:
        raise scanner.error(f"{scanner.chip.name} has no '{scanner.peek_word()}'")
    return names[scanner.word()]


def _argument(scanner: Scanner, low: int, limit: int) -> int:
    scanner.expect(",")
    return scanner.integer(low, limit)


def _hardware_register(scanner: Scanner) -> int:
    register = _named(scanner, immediates.hardware_registers(scanner.chip), 64)
    if not scanner.sees(","):
        return immediates.pack_hardware_register(register)
    return immediates.pack_hardware_register(register, _argument(scanner, 0, 32), _argument(scanner, 1, 33))


def _message(scanner: Scanner) -> int:
    names = immediates.messages(scanner.chip)
    if scanner.chip.generation < 11:
        names.update(immediates.numbered(immediates.MESSAGE_PARTS))
    value = _named(scanner, names, 256)
    if scanner.accept(","):
        value |= _named(scanner, names, 8) << 4
    return value | _argument(scanner, 0, 4) << 8 if scanner.sees(",") else value


def read_swizzle(scanner: Scanner) -> int:
    """The offset of ds_swizzle, after `swizzle(`. Its bit masks are and | or << 5 | xor << 10 of the lane's number."""
    kind = _SWIZZLES[scanner.choice(_SWIZZLES, "a kind of swizzle")]
    if kind == "QUAD_PERM":
        value = 0x8000 | sum([_argument(scanner, 0, 4) << 2 * lane for lane in range(4)])
    elif kind == "BITMASK_PERM":
        scanner.expect(",")
        start, pattern = scanner.at, scanner.name()
        if len(pattern) != 5 or pattern.strip("01pi"):
            raise scanner.error("expected five of 0, 1, p and i", start)
        value = sum([[0, 32, 1, 1025]["01pi".index(letter)] << 4 - at for at, letter in enumerate(pattern)])
    elif kind == "BROADCAST":
        size = _argument(scanner, 2, 33)
        value = 32 - size | _argument(scanner, 0, size) << 5
    elif kind == "FFT":
        value = 0xE000 | _argument(scanner, 0, 32)
    elif kind == "ROTATE":
        value = 0xC000 | _argument(scanner, 0, 2) << 10 | _argument(scanner, 0, 32) << 5
    else:
        value = 31 | (_argument(scanner, 1, 17) if kind == "SWAP" else _argument(scanner, 2, 33) - 1) << 10
    scanner.expect(")")
    return value


def read_buffer_format(scanner: Scanner) -> int:
    if not scanner.accept("["):
        return scanner.integer(0, 128)
    start = scanner.at
    data, number = "8", "UNORM"
    while not scanner.accept("]"):
        word = scanner.word()
        if word.startswith("BUF_FMT_"):
            data, _, number = word.removeprefix("BUF_FMT_").rpartition("_")
        elif word.startswith("BUF_DATA_FORMAT_"):
            data = word.removeprefix("BUF_DATA_FORMAT_")
        else:
            number = word.removeprefix("BUF_NUM_FORMAT_")
        scanner.accept(",")
    data_formats = [*DATA_FORMATS, "RESERVED_15"]
    if scanner.chip.generation < 10 and data in data_formats and number in NUMBER_FORMATS:
        return data_formats.index(data) | NUMBER_FORMATS.index(number) << 4
    if scanner.chip.generation >= 10 and (data, number) in unified_formats(scanner.chip):
        return unified_formats(scanner.chip).index((data, number))
    raise scanner.error(f"{scanner.chip.name} has no such format", start)
