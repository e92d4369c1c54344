"""Reads the words, numbers and registers of one line of assembly."""

from wavec.errors import CompileError
from wavec.isa.chips import Chip
from wavec.isa.operands import FIRST_AGPR, FIRST_TTMP, FIRST_VGPR, M0, NULL, VCC, Operand, physical
from wavec.isa.registers import PAIR_NAMES, SINGLE_NAMES, register_code, register_of_code
from wavec.native import Final, final

_FILES: Final = {"s": 0, "v": FIRST_VGPR, "a": FIRST_AGPR, "acc": FIRST_AGPR, "ttmp": FIRST_TTMP}
_SPECIAL: Final[dict[str, tuple[int, int]]] = {}  # a register and its size; 0 if it takes any size
for _register, _name in PAIR_NAMES.items():
    _SPECIAL.update({_name: (_register, 2), _name + "_lo": (_register, 1), _name + "_hi": (_register + 1, 1)})
for _register, _name in SINGLE_NAMES.items():
    _SPECIAL[_name] = _SPECIAL[_name.removeprefix("src_")] = (_register, int(_register == M0))
_DEEPEST_NESTING: Final = 50
_LONGEST_REGISTER: Final = 16


@final
class Scanner:
    def __init__(self, line: str, chip: Chip) -> None:
        self.line = line
        self.chip = chip
        self.at = 0
        self.depth = 0
        self._advance(0)

    def _advance(self, count: int) -> None:
        self.at += count
        while self.line[self.at : self.at + 1].isspace():
            self.at += 1

    def error(self, message: str, at: int = -1) -> CompileError:
        return CompileError(message, self.at if at < 0 else at)

    def sees(self, text: str) -> bool:
        return self.line.startswith(text, self.at)

    def at_end(self) -> bool:
        return self.at >= len(self.line) or self.sees(";") or self.sees("//")

    def accept(self, text: str) -> bool:
        if not self.sees(text):
            return False
        self._advance(len(text))
        return True

    def expect(self, text: str) -> None:
        if not self.accept(text):
            raise self.error(f"expected '{text}'")

    def peek_word(self) -> str:
        end = self.at
        while end < len(self.line) and (self.line[end].isalnum() or self.line[end] in "_.$"):
            end += 1
        return self.line[self.at : end]

    def word(self) -> str:
        word = self.peek_word()
        if not word:
            raise self.error("expected a name")
        self._advance(len(word))
        return word

    def accept_word(self, word: str) -> bool:
        return self.peek_word() == word and self.accept(word)

    def accept_call(self, name: str) -> bool:
        return self.accept(name + "(")

    def name(self) -> str:
        """A symbol or label, which may be quoted."""
        if not self.sees('"'):
            return self.word()
        characters = []
        end = self.at + 1
        while end < len(self.line) and self.line[end] != '"':
            end += self.line[end] == "\\"
            characters.append(self.line[end : end + 1])
            end += 1
        if end >= len(self.line):
            raise self.error("the quoted name does not end")
        self._advance(end + 1 - self.at)
        return "".join(characters)

    def choice(self, choices: list[str], what: str) -> int:
        if self.peek_word() not in choices:
            raise self.error(f"expected {what}")
        return choices.index(self.word())

    def sees_number(self) -> bool:
        return self.line[self.at :].lstrip("-+~( \t").removeprefix(".")[:1].isdigit()

    def real(self) -> float | None:
        """A number with a decimal point or an exponent, if one is next."""
        sign = int(self.sees("-"))
        end = self.at + sign
        while end < len(self.line) and (
            self.line[end] in "0123456789.eE" or self.line[end - 1 : end + 1] in ("e-", "e+")
        ):
            end += 1
        text = self.line[self.at : end]
        if not text[sign:].removeprefix(".")[:1].isdigit() or text[sign:].isdigit():
            return None
        try:
            value = float(text)
        except ValueError:
            raise self.error(f"'{text}' is no number") from None
        self._advance(len(text))
        return value

    def integer(self, low: int = -(1 << 63), limit: int = 1 << 64) -> int:
        """An expression of integers with + - * << and parentheses, whose value is in range(low, limit)."""
        start = self.at
        value = self._product()
        while self.sees("+") or self.sees("-"):
            value += self._product()  # which reads the sign
        if not low <= value < limit:
            raise self.error(f"{value} is not between {low} and {limit - 1}", start)
        return value

    def _product(self) -> int:
        value = self._factor()
        while self.sees("*") or self.sees("<<"):
            value = value * self._factor() if self.accept("*") else value << self._shift_count()
        return value

    def _shift_count(self) -> int:
        self.expect("<<")
        return self._factor() & 63

    def _factor(self) -> int:
        start = self.at
        for operator in "+-~(":
            if self.accept(operator):
                return self._nested(operator)
        text = self.peek_word()
        self._advance(len(text))
        try:
            return int(text, 8 if text[:1] == "0" and text.isdigit() else 0)
        except ValueError:
            raise self.error("expected an integer", start) from None

    def _nested(self, operator: str) -> int:
        self.depth += 1
        if self.depth > _DEEPEST_NESTING:
            raise self.error("the expression is nested too deeply")
        value = self.integer() if operator == "(" else self._factor()
        if operator == "(":
            self.expect(")")
        self.depth -= 1
        return -value if operator == "-" else ~value if operator == "~" else value

    def integer_list(self, limit: int) -> list[int]:
        self.expect("[")
        values = [self.integer(0, limit)]
        while self.accept(","):
            values.append(self.integer(0, limit))
        self.expect("]")
        return values

    def register(self, usual_size: int) -> Operand | None:
        """The register that is next, if one is. It stops before a `.l` or `.h`."""
        start = self.at
        word = self.peek_word().partition(".")[0]
        prefix = word.rstrip("0123456789")
        if word in _SPECIAL:
            register, size = _SPECIAL[word]
            self._advance(len(word))
            if register_of_code(register_code(register, self.chip), self.chip) != register or (
                register == NULL and not self.chip.has_null_register
            ):
                raise self.error(f"{self.chip.name} has no {word}", start)
            return physical(register, size or usual_size or 1)
        if prefix not in _FILES or len(word) > _LONGEST_REGISTER or (word == prefix and not self.sees(prefix + "[")):
            return None
        self._advance(len(word))
        first = last = int(word[len(prefix) :]) if word != prefix else -1
        if word == prefix:
            self.expect("[")
            first = self.integer(0)
            last = self.integer(first, first + 32) if self.accept(":") else first
            self.expect("]")
        self._check_range(prefix, first, last, start)
        return physical(_FILES[prefix] + first, last - first + 1)

    def _check_range(self, prefix: str, first: int, last: int, start: int) -> None:
        chip, size = self.chip, last - first + 1
        if prefix == "s":
            count = VCC if chip.generation >= 10 else 104 if chip.generation < 8 else 102
        else:
            count = chip.max_vgprs if prefix == "v" else chip.max_agprs
            count = count if prefix != "ttmp" else 16 if chip.generation >= 9 else 12
        if last >= count:
            raise self.error(f"{chip.name} has no {prefix}{last}", start)
        is_scalar = _FILES[prefix] < FIRST_VGPR
        alignment = (4 if size > 2 else size) if is_scalar else 2 if size > 1 and chip.needs_aligned_vgprs else 1
        if first % alignment:
            raise self.error(f"these registers must start at a multiple of {alignment}", start)
