"""A kernel's arguments: their layout, their metadata and the loads that fetch them."""

from __future__ import annotations

from typing import Final

from wavec.backend.legalise.addresses import Address
from wavec.backend.legalise.inputs import hidden_offset, input_pair
from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.memory import scalar_load
from wavec.backend.legalise.parts import bits_at, composite, from_words
from wavec.ir import ops, types
from wavec.ir.types import ARRAY, POINTER, STRUCT, Type, align_up
from wavec.ir.values import Value
from wavec.isa.instruction import READ_ONLY
from wavec.mir.interface import KernelArgument

_LEGACY_HEADER: Final = 36  # bytes of grid sizes before the arguments, where there is no operating system
_SPACES: Final = ("generic", "global", "region", "local", "constant", "private")
_HIDDEN_SIZE: Final = 256
_HIDDEN: Final = (
    ("block_count_x", 0, 4), ("block_count_y", 4, 4), ("block_count_z", 8, 4),
    ("group_size_x", 12, 2), ("group_size_y", 14, 2), ("group_size_z", 16, 2),
    ("remainder_x", 18, 2), ("remainder_y", 20, 2), ("remainder_z", 22, 2),
    ("global_offset_x", 40, 8), ("global_offset_y", 48, 8), ("global_offset_z", 56, 8), ("grid_dims", 64, 2),
)  # fmt: skip


def load_kernel_arguments(b: Lowering) -> None:
    function, interface = b.function, b.interface
    header = 0 if b.is_hsa or "mesa3d" in b.module.triple or "amdpal" in b.module.triple else _LEGACY_HEADER
    end = 0
    for argument, attributes in zip(function.arguments, function.params, strict=True):
        type = attributes.pointee if attributes.has("byref") and attributes.pointee is not None else argument.type
        align = int(attributes.get("align", str(type.align))) if attributes.has("byref") else type.align
        offset = align_up(end, align)
        interface.arguments.append(_describe(argument.name, header + offset, type, attributes.has("byref")))
        interface.kernarg_align = max(interface.kernarg_align, align)
        end = offset + type.size
    interface.kernarg_size = align_up(header + end, 4)

    wanted: list[int] = []
    for index, argument in enumerate(function.arguments):
        if argument.uses and not function.params[index].has("byref"):
            offset = interface.arguments[index].offset
            wanted.extend(range(offset >> 2, (offset + argument.type.store_size + 3) >> 2))
    base = input_pair(b, "kernarg_segment_ptr")
    words = _load_words(b, base, wanted)
    for index, argument in enumerate(function.arguments):
        offset = interface.arguments[index].offset
        if function.params[index].has("byref"):
            argument.forward = Address(base, None, offset).value()
        elif argument.uses:
            argument.forward = _value_at(b, words, offset, argument.type)


def _describe(name: str, offset: int, type: Type, by_reference: bool) -> KernelArgument:
    if type.kind != POINTER or by_reference or type.space >= len(_SPACES):
        return KernelArgument(name, offset, type.size, "by_value")
    is_local = type.space == types.LOCAL
    argument = KernelArgument(name, offset, type.size, "dynamic_shared_pointer" if is_local else "global_buffer")
    argument.details["address_space"] = _SPACES[type.space]
    return argument


def _load_words(b: Lowering, base: Value, wanted: list[int]) -> dict[int, Value]:
    """Cover the wanted words with few loads, each of which is mostly wanted and stays within the segment."""
    words: dict[int, Value] = {}
    limit = align_up(b.interface.kernarg_size, 16) >> 2
    for place, first in enumerate(wanted):
        if first in words:
            continue
        following = {each - first for each in wanted[place : place + 64]}
        count = 16
        while count > 1:
            hits = [each for each in following if each < count]
            if first + count <= limit and 2 * len(hits) > count - 1 and 2 * max(hits) >= count:
                break
            count //= 2
        for index, loaded in enumerate(scalar_load(b, Address(base, None, 4 * first), count, READ_ONLY)):
            words[first + index] = loaded
    return words


def _value_at(b: Lowering, words: dict[int, Value], offset: int, type: Type) -> Value:
    if type.kind in (ARRAY, STRUCT):
        members = [_value_at(b, words, offset + type.offset_of(n), type.member(n)) for n in range(type.count)]
        return composite(ops.AGGREGATE, type, members)
    covering = [words[index] for index in range(offset >> 2, (offset + type.store_size + 3) >> 2)]
    return from_words(b, type, bits_at(b, covering, 8 * (offset & 3), type.bits))


def add_hidden_arguments(b: Lowering) -> None:
    start, interface = hidden_offset(b), b.interface
    hidden = list(_HIDDEN)
    if not b.chip.has_aperture_registers:
        hidden += [("private_base", 192, 4), ("shared_base", 196, 4)]
    interface.arguments += [KernelArgument("", start + offset, size, "hidden_" + name) for name, offset, size in hidden]
    interface.kernarg_size = start + _HIDDEN_SIZE
    interface.kernarg_align = max(interface.kernarg_align, 8)
