"""Operands of machine instructions, before and after register allocation."""

from wavec.native import Final, final

# Banks. They are bits, so that a slot can accept several.
SGPR: Final = 1  # also vcc, m0, exec and the read-only sources
VGPR: Final = 2
AGPR: Final = 4
CONSTANT: Final = 8
SYMBOL: Final = 16  # a 32-bit literal that a relocation or the frame layout fills in
ABSENT: Final = 32  # `off`
UNDEFINED: Final = 64  # any value will do; only for sources of p_phi, p_lane_phi and p_copy

# One numbering of registers for all chips; the encoder and decoder translate it.
VCC: Final = 106
FIRST_TTMP: Final = 108
M0: Final = 124
NULL: Final = 125
EXEC: Final = 126
FLAT_SCRATCH: Final = 128
XNACK_MASK: Final = 130
SHARED_BASE: Final = 235
SHARED_LIMIT: Final = 236
PRIVATE_BASE: Final = 237
PRIVATE_LIMIT: Final = 238
VCCZ: Final = 251
EXECZ: Final = 252
SCC: Final = 253
FIRST_VGPR: Final = 256
FIRST_AGPR: Final = 512
REGISTER_COUNT: Final = 768

NO_WORDS: Final[list[Operand]] = []


@final
class Operand:
    """Never changed once made, so instructions share them.

    - A virtual *word* has `id >= 0`. It is one 32-bit SSA value, and its definition and uses are one object.
    - A *group* has `words`: virtual words that must lie side by side for this instruction. If it has a
      `register` too, they must start there.
    - A *physical* operand has a `register` and no words.
    - A constant's `value` is its bits, unsigned, at the width of its slot.
    - A symbol has a `symbol`, a `relocation` such as "rel32@lo", and its addend in `value`.
    """

    def __init__(self, bank: int, size: int, id: int = -1, register: int = -1, value: int = 0) -> None:
        self.bank = bank
        self.size = size  # in words
        self.id = id
        self.register = register
        self.value = value
        self.words = NO_WORDS
        self.symbol = ""
        self.relocation = ""


OFF: Final = Operand(ABSENT, 0)
ANY_VALUE: Final = Operand(UNDEFINED, 1)


def _new_physical(register: int, size: int) -> Operand:
    return Operand(SGPR if register < FIRST_VGPR else VGPR if register < FIRST_AGPR else AGPR, size, -1, register)


_SINGLE: Final = [_new_physical(register, 1) for register in range(REGISTER_COUNT)]
_wide: Final[dict[int, Operand]] = {}


def physical(register: int, size: int = 1) -> Operand:
    if size == 1 and 0 <= register < REGISTER_COUNT:
        return _SINGLE[register]
    key = register << 6 | size
    found = _wide.get(key)
    return _wide.setdefault(key, _new_physical(register, size)) if found is None else found


def immediate(value: int, size: int = 1) -> Operand:
    return Operand(CONSTANT, size, -1, -1, value)


def group(words: list[Operand], register: int = -1) -> Operand:
    if len(words) == 1 and register < 0:
        return words[0]
    operand = Operand(words[0].bank, len(words), -1, register)
    operand.words = words
    return operand


def symbol(name: str, relocation: str, addend: int = 0) -> Operand:
    operand = Operand(SYMBOL, 1, -1, -1, addend)
    operand.symbol = name
    operand.relocation = relocation
    return operand
