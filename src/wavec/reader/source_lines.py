"""Finds the source line of an instruction from its position in the IR text.

This is asked once the code is final, and the IR holds no debug information, so that cannot change the code.
"""

from wavec.native import Final, final
from wavec.reader.scanner import Scanner

Place = tuple[int, int, int]  # a file's number from 1, a line and a column
NOWHERE: Final = (0, 0, 0)


def has_source_lines(text: bytes) -> bool:
    return b"!DILocation(" in text


@final
class SourceLines:
    """Takes each instruction and each node to be on one line, as LLVM prints them. What is not gets no place."""

    def __init__(self, text: bytes) -> None:
        self.files: dict[str, int] = {}
        self._text = text
        self._nodes: dict[bytes, bytes] = {}
        self._places: dict[bytes, Place] = {}
        self._files_of_scopes: dict[bytes, int] = {}
        for line in text.split(b"\n!")[1:]:
            number, _, node = line.partition(b" = ")
            self._nodes[number] = node

    def place(self, position: int) -> Place:
        end = self._text.find(b"\n", position)
        number = _number_after(self._text[position : end if end >= 0 else len(self._text)], b"!dbg !")
        if number not in self._places:
            node = self._nodes.get(number, b"")
            scope = _number_after(node, b"scope: !") if b"!DILocation(" in node else number
            line, column = int(_number_after(node, b"line: ") or 0), int(_number_after(node, b"column: ") or 0)
            file = self._file_of(scope)
            self._places[number] = (
                (file, line, column if column < 1 << 16 else 0) if file and line < 1 << 31 else NOWHERE
            )
        return self._places[number]

    def _file_of(self, scope: bytes) -> int:
        if scope not in self._files_of_scopes:
            node = self._nodes.get(_number_after(self._nodes.get(scope, b""), b"file: !"), b"")
            name, folder = _string_after(node, b"filename: "), _string_after(node, b"directory: ")
            path = (f"{folder}/{name}" if folder and not name.startswith("/") else name).partition("\0")[0]
            self._files_of_scopes[scope] = self.files.setdefault(path, len(self.files) + 1) if name and path else 0
        return self._files_of_scopes[scope]


def _number_after(text: bytes, key: bytes) -> bytes:
    rest = text.partition(key)[2][:12]
    return rest[: len(rest) - len(rest.lstrip(b"0123456789"))]


def _string_after(node: bytes, key: bytes) -> str:
    rest = node.partition(key + b'"')[2]
    scanner = Scanner(b'"' + rest.partition(b'"')[0] + b'"')
    scanner.advance()
    return scanner.take_text().encode("latin-1").decode("utf-8", "surrogateescape")
