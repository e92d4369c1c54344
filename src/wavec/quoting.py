"""Names and strings from users, written so that they stay text."""

from wavec.native import Final

_NAME_START: Final = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_"
_NAME_CHARACTERS: Final = _NAME_START + "0123456789.$"
_OPERAND_WORDS: Final = ("s", "v", "a", "m", "acc", "ttmp", "null", "scc", "off", "abs", "neg", "sext", "lit", "pc")
_OPERAND_STEMS: Final = ("vcc", "exec", "src_", "flat_scratch", "xnack_", "tba", "tma", "shared_", "private_", "lds_d")


def is_plain_name(name: str) -> bool:
    return name != "" and name[0] in _NAME_START and name.strip(_NAME_CHARACTERS) == ""


def to_bytes(text: str) -> bytes:
    return text.encode("utf-8", "surrogateescape")


def to_text(raw: bytes) -> str:
    return raw.decode("utf-8", "surrogateescape")


def with_line_feeds(source: bytes) -> bytes:
    """A file whose lines end in a bare CR would be one line, and so all comment if it starts with one."""
    return source if b"\n" in source else source.replace(b"\r", b"\n")


def assembly_name(name: str) -> str:
    """A symbol as assembly spells it, quoted if it could be taken for anything else."""
    if is_plain_name(name) and name.rstrip("0123456789") not in _OPERAND_WORDS and not name.startswith(_OPERAND_STEMS):
        return name
    return '"' + name.replace("\\", "\\\\").replace('"', '\\"') + '"'


def assembly_string(text: str) -> str:
    escaped = [chr(byte) if 32 <= byte < 127 and byte not in b'"\\' else f"\\{byte:03o}" for byte in to_bytes(text)]
    return '"' + "".join(escaped) + '"'
