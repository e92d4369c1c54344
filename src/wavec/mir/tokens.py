"""The tokens of one line of machine IR text."""

from wavec.errors import CompileError
from wavec.native import Final, final
from wavec.quoting import to_text

_PUNCTUATION: Final = b",={}()@"
_SPACE: Final = b" \t\r"
_WORD_ENDS: Final = _PUNCTUATION + _SPACE + b'";'


@final
class Line:
    def __init__(self, text: bytes, position: int) -> None:
        self.tokens: list[str] = []  # a string keeps its opening quote
        self.positions: list[int] = []
        self.next = 0
        start = 0
        while start < len(text) and text[start] != ord(";"):
            end = start + 1
            if text[start] == ord('"'):
                end = text.find(b'"', end) + 1
                if end == 0:
                    raise CompileError("this string has no end", position + start)
            elif text[start] not in _WORD_ENDS:
                while end < len(text) and text[end] not in _WORD_ENDS:
                    end += 1
            if text[start] not in _SPACE:
                self.tokens.append(text[start:end].decode("latin-1"))
                self.positions.append(position + start)
            start = end
        self.positions.append(position + start)

    def peek(self, ahead: int = 0) -> str:
        """A coming token; "" past the end."""
        index = self.next + ahead
        return self.tokens[index] if index < len(self.tokens) else ""

    def error(self, message: str) -> CompileError:
        """An error at the token last taken."""
        return CompileError(message, self.positions[max(self.next - 1, 0)])

    def take(self, expected: str) -> str:
        token = self.peek()
        if not token:
            raise CompileError(f"expected {expected}", self.positions[-1])
        self.next += 1
        return token

    def accept(self, token: str) -> bool:
        found = self.peek() == token
        self.next += found
        return found

    def expect(self, token: str) -> None:
        if self.take(f"'{token}'") != token:
            raise self.error(f"expected '{token}'")

    def number(self, token: str) -> int:
        try:
            value = int(token, 0)
        except ValueError:
            raise self.error(f"expected a number, not '{token}'") from None
        if not -(1 << 63) <= value < 1 << 64:
            raise self.error("this number does not fit in 64 bits")
        return value

    def take_number(self) -> int:
        return self.number(self.take("a number"))

    def take_bytes(self) -> bytes:
        """A bare word, or a string with its `\\XX` escapes resolved."""
        raw = self.take("a name").encode("latin-1")
        if raw in _PUNCTUATION:
            raise self.error("expected a name")
        if not raw.startswith(b'"'):
            return raw
        pieces = raw[1:-1].split(b"\\")
        try:
            return pieces[0] + b"".join([bytes([int(piece[:2], 16)]) + piece[2:] for piece in pieces[1:]])
        except ValueError:
            raise self.error("a backslash must be followed by two hex digits") from None

    def take_string(self) -> str:
        return to_text(self.take_bytes())

    def take_symbol(self) -> str:
        self.expect("@")
        return self.take_string()

    def take_scalar(self) -> str | int | bool:
        token = self.peek()
        if token in ("true", "false"):
            return self.take("") == "true"
        return self.take_number() if token and token[0] in "-0123456789" else self.take_string()

    def take_list(self) -> list[str]:
        self.expect("(")
        items: list[str] = []
        while not self.accept(")"):
            items.append(self.take_string())
            self.accept(",")
        return items
