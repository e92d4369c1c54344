"""Split an assembly file into statements. The text is read as Latin-1, so that offsets in it are byte offsets."""

import re
from collections.abc import Iterator
from string import whitespace  # Python would also strip 0x85 and 0xa0, which are parts of UTF-8 characters
from typing import NamedTuple

from wavec.errors import CompileError
from wavec.quoting import to_text

STRING = r'"(?:[^"\\\n]|\\.)*"'
NAME = rf"(?:[A-Za-z_.$\x80-\xff][\w.$\x80-\xff]*|{STRING})"
LABEL = ":"  # the `word` of a statement that defines a label
_COMMENT = re.compile(rf"({STRING})|;.*|//.*|/\*(?s:.*?)(?:\*/|(\Z))|^[ \t]*#.*|\A\xef\xbb\xbf", re.M)
_STATEMENT = re.compile(
    rf"(?P<label>{NAME})[ \t]*:|(?P<set>{NAME})[ \t]*=(?P<value>.*)|(?P<word>\S+)(?P<rest>.*)", re.ASCII
)
_ESCAPE = re.compile(r"\\(?:([0-7]{1,3})|[xX]([0-9a-fA-F]+)|(.))")
_NAMED_ESCAPES = {"b": "\b", "f": "\f", "n": "\n", "r": "\r", "t": "\t", '"': '"', "\\": "\\"}
_METADATA = (".amdgpu_metadata", ".amdgpu_pal_metadata")


class Statement(NamedTuple):
    word: str  # a mnemonic, a directive or LABEL
    rest: str
    position: int


def read_statements(source: bytes) -> Iterator[Statement]:
    """The `rest` of a metadata directive is all the YAML up to its end."""
    text = _COMMENT.sub(_blanked, source.decode("latin-1"))
    at = 0
    while match := _STATEMENT.search(text, at):
        at = match.end()
        if match["label"]:
            yield Statement(LABEL, match["label"], match.start())
        elif match["set"]:
            yield Statement(".set", f"{match['set']},{match['value']}", match.start())
        elif match["word"] in _METADATA:
            closing = ".end_" + match["word"][1:]
            end = re.compile(rf"^[ \t]*{re.escape(closing)}", re.M).search(text, at)
            if end is None:
                raise CompileError(f"{closing} is missing", match.start())
            yield Statement(match["word"], text[at : end.start()], match.start())
            at = end.end()
        else:
            yield Statement(match["word"], match["rest"].strip(whitespace), match.start())


def _blanked(match: re.Match[str]) -> str:
    if match[2] is not None:
        raise CompileError("this comment does not end", match.start())
    return match[1] or " " * len(match[0])


def split_operands(text: str) -> list[str]:
    """At the commas outside strings and brackets."""
    parts, depth = [""], 0
    for piece in re.findall(rf'{STRING}|[^"(),\[\]]+|.', text):
        depth += (piece in ("(", "[")) - (piece in (")", "]"))
        if piece == "," and depth == 0:
            parts.append("")
        else:
            parts[-1] += piece
    return [part.strip(whitespace) for part in parts] if text.strip(whitespace) else []


def symbol_name(token: str) -> str:
    if not re.fullmatch(NAME, token) or token == '""' or "\0" in token:
        raise CompileError(f"expected a name, not {token!r}")
    return to_text((re.sub(r'\\(["\\])', r"\1", token[1:-1]) if token[0] == '"' else token).encode("latin-1"))


def string_bytes(token: str) -> bytes:
    if not re.fullmatch(STRING, token):
        raise CompileError(f"expected a string, not {token!r}")
    return _ESCAPE.sub(_unescaped, token[1:-1]).encode("latin-1")


def _unescaped(escape: re.Match[str]) -> str:
    octal, hexadecimal, name = escape.groups()
    if name in _NAMED_ESCAPES:
        return _NAMED_ESCAPES[name]
    if name or (byte := int(octal, 8) if octal else int(hexadecimal, 16)) > 0xFF:
        raise CompileError(f"the escape {escape[0]} stands for no byte")
    return chr(byte)
