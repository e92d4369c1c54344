"""Reads attributes and calling conventions."""

from wavec.ir import types
from wavec.ir.spelling import KEYWORD_ATTRIBUTES, TYPE_ATTRIBUTES
from wavec.ir.values import Attributes, Value
from wavec.native import Final
from wavec.reader import scanner as token
from wavec.reader.operands import read_alignment
from wavec.reader.scanner import Scanner
from wavec.reader.state import NO_ATTRIBUTES, State
from wavec.reader.type_syntax import check_value_size, read_sized_type

_NUMBERED_CONVENTIONS: Final = {
    0: "ccc", 8: "fastcc", 9: "coldcc", 75: "spir_func", 76: "spir_kernel", 87: "amdgpu_vs", 88: "amdgpu_gs",
    89: "amdgpu_ps", 90: "amdgpu_cs", 91: "amdgpu_kernel", 93: "amdgpu_hs", 95: "amdgpu_ls", 96: "amdgpu_es",
    100: "amdgpu_gfx", 104: "amdgpu_cs_chain", 105: "amdgpu_cs_chain_preserve", 124: "amdgpu_gfx_whole_wave",
}  # fmt: skip
_CONVENTIONS: Final = frozenset(_NUMBERED_CONVENTIONS.values())
_DENORMAL_MODES: Final = {"preservesign": "preserve-sign", "positivezero": "positive-zero"}


def read_convention(scanner: Scanner) -> str:
    if scanner.kind != token.WORD:
        return "ccc"
    word = scanner.word
    if word in _CONVENTIONS:
        scanner.advance()
        return word
    if word == "cc":
        scanner.advance()
        if scanner.kind != token.INTEGER or scanner.number not in _NUMBERED_CONVENTIONS:
            raise scanner.expected("the number of a calling convention for AMD GPUs")
        return _NUMBERED_CONVENTIONS[scanner.take_count("a calling convention", scanner.number)]
    if word.endswith("cc") or word.startswith("ptx_"):
        raise scanner.error(f"the calling convention {word} is not one for AMD GPUs")
    return "ccc"


def _at_attribute(scanner: Scanner) -> bool:
    return scanner.kind == token.STRING or (scanner.kind == token.WORD and scanner.word in KEYWORD_ATTRIBUTES)


def read_attributes(state: State) -> Attributes:
    """The attributes of a parameter or a result."""
    if not _at_attribute(state.scanner):
        return NO_ATTRIBUTES
    attributes = Attributes({})
    while _at_attribute(state.scanner):
        _read_attribute(state, attributes)
    return attributes


def read_function_attributes(state: State, attributes: Attributes) -> None:
    """Add to `attributes`. Those of groups, such as `#0`, arrive at the end of the file."""
    scanner = state.scanner
    while True:
        if scanner.kind == token.HASH and not scanner.word.startswith("dbg_"):
            state.group_uses.append((attributes, _group(state)))
        elif _at_attribute(scanner):
            _read_attribute(state, attributes)
        else:
            return


def read_group_definition(state: State) -> None:
    scanner = state.scanner
    group = _group(state)
    scanner.expect(token.EQUALS)
    scanner.expect(token.OPEN_BRACE)
    while not scanner.accept(token.CLOSE_BRACE):
        _read_attribute(state, group)  # Any word will do here, since each LLVM adds some.


def _group(state: State) -> Attributes:
    name = state.scanner.take(token.HASH, "an attribute group such as #0")
    group = state.groups.get(name)
    if group is None:
        group = state.groups[name] = Attributes({})
    return group


def _read_attribute(state: State, attributes: Attributes) -> None:
    scanner = state.scanner
    if scanner.kind == token.STRING:
        name = scanner.take_text()
        attributes.table[name] = scanner.take_text() if scanner.accept(token.EQUALS) else ""
        return
    name = scanner.take(token.WORD, "an attribute")
    setting = ""
    if name == "align" or scanner.kind == token.EQUALS:
        bracketed = not scanner.accept(token.EQUALS) and scanner.accept(token.OPEN_PAREN)
        setting = str(read_alignment(scanner))
        if bracketed:
            scanner.expect(token.CLOSE_PAREN)
    elif name in TYPE_ATTRIBUTES:
        scanner.expect(token.OPEN_PAREN)
        position = scanner.start
        pointee = attributes.pointee = read_sized_type(state)
        if name == "byval" or name == "byref":
            check_value_size(pointee, position)
        scanner.expect(token.CLOSE_PAREN)
    elif scanner.kind == token.OPEN_PAREN:
        setting = scanner.skip_brackets(token.OPEN_PAREN, token.CLOSE_PAREN)
    if name == "denormal_fpenv":
        _set_denormal_modes(attributes, setting)
    else:
        attributes.table[name] = setting


def _set_denormal_modes(attributes: Attributes, setting: str) -> None:
    """Turn `denormal_fpenv(ieee, float: preservesign|ieee)` into the older string attributes."""
    for part in setting.split(","):
        type, _, pair = part.rpartition(":")
        modes = [_DENORMAL_MODES.get(mode.strip(), mode.strip()) for mode in pair.split("|")]
        attributes.table["denormal-fp-math-f32" if type else "denormal-fp-math"] = f"{modes[0]},{modes[-1]}"


def apply_range_attribute(value: Value, attributes: Attributes) -> None:
    setting = attributes.table.get("range")
    if setting is not None:
        apply_ranges(value, setting.replace(",", " ").split()[1:])


def apply_ranges(value: Value, bounds: list[str]) -> None:
    """Record the leading zeros of a value that lies in one of the half-open ranges."""
    type = value.type
    if type.kind != types.INTEGER or not bounds or len(bounds) % 2:
        return
    if not all(bound.removeprefix("-").isdecimal() for bound in bounds):
        return
    greatest = 0
    for index in range(0, len(bounds), 2):
        low, high = int(bounds[index]) & type.mask, int(bounds[index + 1]) & type.mask
        greatest = max(greatest, high - 1 if low < high else type.mask)
    value.zeros |= type.mask & -(1 << greatest.bit_length())
