"""Metadata as the YAML that assemblers read."""

from wavec.native import Final
from wavec.quoting import is_plain_name

# YAML takes these for booleans, numbers or nothing, in any case and even when they are quoted.
_NOT_STRINGS: Final = ("y", "n", "yes", "no", "on", "off", "true", "false", "null", "nan", "inf", "infinity")


def format_yaml(document: dict[str, object]) -> list[str]:
    return ["---", *_lines(document), "..."]


def _lines(value: object) -> list[str]:
    lines: list[str] = []
    if isinstance(value, dict):
        for key, item in value.items():
            name = key if isinstance(key, str) and is_plain_name(key.removeprefix(".")) else _scalar(key)
            if isinstance(item, (dict, list)) and item:
                lines += [f"{name}:", *["  " + line for line in _lines(item)]]
            else:
                lines.append(f"{name}: {_scalar(item)}")
    elif isinstance(value, list):
        for item in value:
            lines += [("  " if index else "- ") + line for index, line in enumerate(_lines(item))]
    return lines or [_scalar(value)]


def _scalar(value: object) -> str:
    if not isinstance(value, str):
        return str(value).lower()
    if is_plain_name(value.replace("-", "_")) and value[0] != "-" and value.lower() not in _NOT_STRINGS:
        return value
    return '!str "' + "".join([_escaped(character) for character in value]) + '"'


def _escaped(character: str) -> str:
    """The assembler looks for comments before YAML sees the text, so even harmless punctuation is escaped."""
    code = ord(character)
    if code < 0x80:
        return character if character.isalnum() or character in " _.,:+-*()<>[]" else f"\\x{code:02x}"
    return f"\\U{code:08x}"
