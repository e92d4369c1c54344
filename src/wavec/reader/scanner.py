"""Splits the text into tokens, one at a time."""

from wavec.errors import CompileError
from wavec.native import Final, final, i64
from wavec.reader import limits

# The kind of a punctuation token is its character's code.
BANG: Final = 33
OPEN_PAREN: Final = 40
CLOSE_PAREN: Final = 41
STAR: Final = 42
COMMA: Final = 44
OPEN_ANGLE: Final = 60
EQUALS: Final = 61
CLOSE_ANGLE: Final = 62
OPEN_SQUARE: Final = 91
CLOSE_SQUARE: Final = 93
OPEN_BRACE: Final = 123
CLOSE_BRACE: Final = 125

# A token with a sigil has that character's code, and `word` holds what follows it.
HASH: Final = 35
LOCAL: Final = 37
GLOBAL: Final = 64
METADATA: Final = 256
WORD: Final = 257  # also any number that is not a decimal integer
INTEGER: Final = 258  # its value is in `number`
STRING: Final = 259  # `word` holds its bytes as Latin-1
LABEL: Final = 260
END: Final = 261

_SPACE: Final = 32
_QUOTE: Final = 34
_MINUS: Final = 45
_DIGIT_0: Final = 48
_DIGIT_9: Final = 57
_COLON: Final = 58
_SEMICOLON: Final = 59

_HEX_DIGITS: Final = "0123456789abcdefABCDEF"
_NAME_CHARACTERS: Final = b"abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$-+"
_IN_NAME: Final = bytes([code in _NAME_CHARACTERS for code in range(256)])
_BYTE_ORDER_MARK: Final = b"\xef\xbb\xbf"


def as_text(raw: str) -> str:
    """The text that a string's bytes stand for."""
    return raw if raw.isascii() else raw.encode("latin-1").decode(errors="backslashreplace")


def is_hexadecimal(digits: str) -> bool:
    return digits != "" and digits.strip(_HEX_DIGITS) == ""


def _unescape(raw: str) -> str:
    parts: list[str] = []
    done = 0
    while (slash := raw.find("\\", done)) >= 0:
        parts.append(raw[done:slash])
        digits = raw[slash + 1 : slash + 3]
        if len(digits) == 2 and is_hexadecimal(digits):
            parts.append(chr(int(digits, 16)))
            done = slash + 3
        else:
            parts.append("\\")
            done = slash + (2 if digits.startswith("\\") else 1)
    parts.append(raw[done:])
    return "".join(parts)


@final
class Scanner:
    """The current token is `kind`, and lies at `start:end`."""

    def __init__(self, source: bytes) -> None:
        self.size = len(source)
        self.data = source + b"\0\0"  # ends every loop without a test for the length
        self.text = source.decode("latin-1")  # the same offsets, to slice words from
        self.kind = END
        self.start = 0
        self.end = len(_BYTE_ORDER_MARK) if source.startswith(_BYTE_ORDER_MARK) else 0
        self.word = ""
        self.number = 0

    def advance(self) -> None:
        data = self.data
        at: i64 = self.end
        code: i64 = data[at]
        while code <= _SPACE or code == _SEMICOLON:
            if code == _SEMICOLON:
                at = self.line_end(at)
            elif code == _SPACE or 9 <= code <= 13:
                at += 1
            else:
                break
            code = data[at]
        self.start = at
        if _IN_NAME[code]:
            if not (_DIGIT_0 <= code <= _DIGIT_9 or code == _MINUS) or not self._scan_integer(at):
                self._scan_name(at)
                self._finish_word(WORD)
        elif code == LOCAL or code == GLOBAL or code == HASH:
            self._scan_sigil(code, at + 1)
        elif code == _QUOTE:
            self._scan_string(at)
            self._finish_word(STRING)
        elif code == BANG and _IN_NAME[data[at + 1]]:
            self._scan_name(at + 1)
            self.kind = METADATA
        elif at >= self.size:
            self.kind = END
        else:
            self.kind = code
            self.end = at + 1

    def _scan_name(self, first: int) -> None:
        data, in_name = self.data, _IN_NAME
        at: i64 = first
        while in_name[data[at]]:
            at += 1
        self.word = self.text[first:at]
        self.end = at

    def _finish_word(self, kind: int) -> None:
        if self.data[self.end] == _COLON:
            self.word = as_text(self.word)
            self.kind = LABEL
            self.end += 1
        else:
            self.kind = kind

    def _scan_sigil(self, sigil: int, first: int) -> None:
        if self.data[first] == _QUOTE:
            self._scan_string(first)
            self.word = as_text(self.word).removeprefix("\1")  # the mark that asks for no mangling
        else:
            self._scan_name(first)
        if self.word == "":
            raise self.error(f"expected a name after '{chr(sigil)}'")
        self.kind = sigil

    def _scan_integer(self, start: int) -> bool:
        data = self.data
        first = start + 1 if data[start] == _MINUS else start
        at = first
        number = 0
        code = data[at]
        while _DIGIT_0 <= code <= _DIGIT_9:
            if at - first > limits.INTEGER_DIGITS:
                raise self.error(f"a number may have at most {limits.INTEGER_DIGITS} digits")
            number = number * 10 + (code - _DIGIT_0)
            at += 1
            code = data[at]
        if at == first or _IN_NAME[code] or code == _COLON:
            return False
        self.kind = INTEGER
        self.number = number if first == start else -number
        self.end = at
        return True

    def _scan_string(self, quote: int) -> None:
        close = self.text.find('"', quote + 1)
        if close < 0:
            raise self.error("the file ends inside this string")
        raw = self.text[quote + 1 : close]
        self.word = _unescape(raw) if "\\" in raw else raw
        self.end = close + 1

    def line_end(self, position: int) -> int:
        found = self.text.find("\n", position)
        return self.size if found < 0 else found

    def seek(self, position: int) -> None:
        self.end = position
        self.advance()

    def accept(self, kind: int) -> bool:
        if self.kind != kind:
            return False
        self.advance()
        return True

    def at_word(self, word: str) -> bool:
        return self.kind == WORD and self.word == word

    def accept_word(self, word: str) -> bool:
        if not self.at_word(word):
            return False
        self.advance()
        return True

    def expect(self, punctuation: int) -> None:
        if not self.accept(punctuation):
            raise self.expected(f"'{chr(punctuation)}'")

    def expect_word(self, word: str) -> None:
        if not self.accept_word(word):
            raise self.expected(f"'{word}'")

    def take(self, kind: int, what: str) -> str:
        if self.kind != kind:
            raise self.expected(what)
        word = self.word
        self.advance()
        return word

    def take_text(self) -> str:
        return as_text(self.take(STRING, "a string"))

    def take_count(self, what: str, most: int) -> int:
        number = self.number
        if self.kind != INTEGER or number < 0:
            raise self.expected(what)
        if number > most:
            raise self.error(f"{what} may be at most {most}")
        self.advance()
        return number

    def list_continues(self, close: int, first: bool) -> bool:
        """Step over the comma before an item, or over the bracket that ends the list."""
        if self.accept(close):
            return False
        if not first and not self.accept(COMMA):
            raise self.expected(f"',' or '{chr(close)}'")
        return True

    def skip_brackets(self, open: int, close: int) -> str:
        """Step over a bracketed group, and give the text inside it."""
        inside = self.end
        self.expect(open)
        depth = 1
        while depth > 1 or self.kind != close:
            if self.kind == END:
                raise self.expected(f"'{chr(close)}'")
            if self.kind == open:
                depth += 1
            elif self.kind == close:
                depth -= 1
            self.advance()
        text = self.text[inside : self.start]
        self.advance()
        return text

    def error(self, message: str) -> CompileError:
        return CompileError(message, self.start)

    def expected(self, what: str) -> CompileError:
        if self.kind == END:
            return CompileError(f"expected {what}, but the file ends here", len(self.data[: self.size].rstrip()))
        return self.error(f"expected {what}, found {self.text[self.start : min(self.end, self.start + 40)]!a}")
