"""The constraints and text of inline assembly."""

from wavec.errors import CompileError
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import BRANCH
from wavec.isa.operands import AGPR, SGPR, VGPR, Operand
from wavec.isa.parser import parse_instruction
from wavec.isa.scanner import Scanner
from wavec.native import Final, final

_BANKS: Final = {"v": VGPR, "s": SGPR, "r": SGPR, "a": AGPR}
_IMMEDIATES: Final = "inIJABCD"


@final
class Constraint:
    def __init__(self, text: str, chip: Chip, position: int) -> None:
        self.is_output = text.startswith("=")
        self.is_clobber = text.startswith("~")
        self.is_early = "&" in text  # written before all inputs are read
        self.bank = 0
        self.register: Operand | None = None
        self.tied = -1  # the output whose registers it shares
        codes, brace, rest = text.lstrip("=~&%").replace("^VA", "v").partition("{")
        self.takes_constant = any(code in _IMMEDIATES for code in codes)
        if brace:
            self.register = _register_named(rest.partition("}")[0], chip)
        if self.register is not None:
            self.bank = self.register.bank
        elif codes.isdecimal():
            self.tied = int(codes)
        else:
            banks = [_BANKS[code] for code in codes if code in _BANKS]
            self.bank = banks[0] if banks else 0
        is_known = self.bank or self.is_clobber or (not self.is_output and (self.takes_constant or self.tied >= 0))
        if not is_known or "*" in codes or (self.bank == AGPR and not chip.has_agprs and not self.is_clobber):
            raise CompileError(f"the constraint '{text}' is not supported on {chip.name}", position)


def read_constraints(text: str, chip: Chip, position: int) -> list[Constraint]:
    return [Constraint(item.strip(), chip, position) for item in text.split(",") if item.strip()]


def _register_named(name: str, chip: Chip) -> Operand | None:
    """None for what is no register of this chip, such as `memory`."""
    try:
        return Scanner(name.lower(), chip).register(1)
    except CompileError:
        return None


def substitute(text: str, operands: list[str], position: int) -> str:
    """Puts the operands in place of $0, ${0} and ${0:c}, and drops comments. `$$` stays, for the next round."""
    lines = [line.partition(";")[0].partition("//")[0].strip() for line in text.split("\n")]
    pieces = "\n".join([line for line in lines if line]).split("$$")
    return "$$".join([_substitute_in(piece, operands, position) for piece in pieces])


def _substitute_in(text: str, operands: list[str], position: int) -> str:
    pieces = text.split("$")
    for index in range(1, len(pieces)):
        piece = pieces[index]
        if piece.startswith("{"):
            reference, _, rest = piece[1:].partition("}")
        else:
            rest = piece.lstrip("0123456789")
            reference = piece[: len(piece) - len(rest)]
        number, _, modifier = reference.partition(":")
        if not number.isdecimal() or int(number) >= len(operands) or modifier not in ("", "c", "n", "r"):
            raise CompileError(f"inline assembly has no operand '${reference}'", position)
        operand = operands[int(number)]
        if modifier == "n":
            operand = operand[1:] if operand.startswith("-") else "-" + operand
        pieces[index] = operand + rest
    return "".join(pieces)


def parse_assembly(text: str, chip: Chip, position: int) -> list[Instruction]:
    """Straight-line code only: the passes that add waits and fix hazards have to see every path."""
    code: list[Instruction] = []
    for line in text.replace("$$", "$").splitlines():
        if line.startswith(".") or line.split()[0].endswith(":"):
            raise CompileError(f"labels and directives in inline assembly are not supported: {line!r}", position)
        try:
            instruction = parse_instruction(line, chip)
        except CompileError as error:
            raise CompileError(f"in the inline assembly {line!r}: {error.message}", position) from None
        if instruction.opcode.flags & BRANCH:
            raise CompileError(f"branches in inline assembly are not supported: {line!r}", position)
        instruction.position = position
        code.append(instruction)
    return code
