"""A kernel's arguments: their layout, and the loads that fetch them."""

from wavec.backend.legalise.addresses import Address
from wavec.backend.legalise.argument_metadata import describe_argument
from wavec.backend.legalise.convention import alignment_of
from wavec.backend.legalise.inputs import header_size, input_pair
from wavec.backend.legalise.lowering import Lowering
from wavec.backend.legalise.memory import scalar_load
from wavec.backend.legalise.parts import bits_at, composite, from_words
from wavec.ir import ops
from wavec.ir.module import Function
from wavec.ir.types import ARRAY, STRUCT, Type, align_up
from wavec.ir.values import Value
from wavec.isa.instruction import READ_ONLY
from wavec.mir.interface import PRELOADED
from wavec.native import Final

_POINTER_INPUTS: Final = ("amdgcn.dispatch.ptr", "amdgcn.queue.ptr", "amdgcn.dispatch.id")
_SCRATCH_INPUT_SGPRS: Final = 6
# What the choice of loads weighs.
_INSTRUCTION: Final = 6
_IDLE_SGPR: Final = 1


def load_kernel_arguments(b: Lowering, bodies: list[list[Value]]) -> None:
    function, interface = b.function, b.interface
    _lay_out(b)
    interface.preloaded_words = _preloadable_words(b, bodies)
    words = {index: b.input(PRELOADED, index) for index in range(interface.preloaded_words)}
    if words:
        b.forced_inputs.append("kernarg_segment_ptr")  # for firmware that does not preload
    wanted: dict[int, int] = {}  # for each word, the size of the register tuple that it starts, or 0 inside one
    for index, argument in enumerate(function.arguments):
        if argument.uses and not function.params[index].has("byref"):
            offset, size = interface.arguments[index].offset, _tuple_size(argument.type)
            for each in range(max(offset >> 2, len(words)), (offset + argument.type.store_size + 3) >> 2):
                wanted[each] = 0 if (each - (offset >> 2)) % size else size
    base = input_pair(b, "kernarg_segment_ptr")
    for first, count in _choose_loads(b, wanted):
        for index, loaded in enumerate(scalar_load(b, Address(base, None, 4 * first), count, READ_ONLY)):
            words.setdefault(first + index, loaded)
    for index, argument in enumerate(function.arguments):
        offset = interface.arguments[index].offset
        if function.params[index].has("byref"):
            if argument.type.bits != 64:
                b.refuse(f"a byref argument in address space {argument.type.space}")
            argument.forward = Address(base, None, offset).value()
        elif argument.uses:
            argument.forward = _value_at(b, words, offset, argument.type)
    explicit = _explicit_count(function)
    if explicit < len(function.params):
        del interface.arguments[explicit:]
        b.uses_hidden_arguments = True


def _explicit_count(function: Function) -> int:
    """To have hidden arguments preloaded, LLVM appends them to the others."""
    return len([attributes for attributes in function.params if not attributes.has("amdgpu-hidden-argument")])


def _lay_out(b: Lowering) -> None:
    function, interface, header = b.function, b.interface, header_size(b)
    end, explicit = 0, _explicit_count(function)
    for index, attributes in enumerate(function.params):
        type = function.arguments[index].type
        align = 8 if index == explicit else type.align
        if attributes.has("byref") and attributes.pointee is not None:
            type, align = attributes.pointee, alignment_of(attributes)
        offset = align_up(end, align)
        interface.arguments.append(describe_argument(function, index, header + offset, type))
        interface.kernarg_align = max(interface.kernarg_align, align)
        end = offset + type.size
    interface.kernarg_size = align_up(header + end, 4)


def _preloadable_words(b: Lowering, bodies: list[list[Value]]) -> int:
    """The leading `inreg` arguments, as far as they fit beside the other user SGPRs that the kernel may need."""
    function, chip = b.function, b.chip
    if not (chip.has_kernarg_preload and b.is_hsa and function.params and function.params[0].has("inreg")):
        return 0
    values = [value for body in bodies for value in body]
    others = [name for name in _POINTER_INPUTS if any(each.text == name or each.op == ops.CALL for each in values)]
    room = chip.max_user_sgprs - 2 - 2 * len(others)
    room -= 0 if chip.has_architected_flat_scratch else _SCRATCH_INPUT_SGPRS
    count = 0
    for argument, attributes in zip(b.interface.arguments, function.params):
        end = (argument.offset + argument.size + 3) >> 2
        if not attributes.has("inreg") or attributes.has("byref") or end > room:
            break
        count = end
    return count


def _tuple_size(type: Type) -> int:
    """Addresses and buffer resources are used in aligned SGPRs, so they should be loaded into such."""
    if type.kind in (ARRAY, STRUCT) or type.bits & 63:
        return 1
    return 2 if type.bits & 127 or type.scalar.bits == 64 else 4


def _choose_loads(b: Lowering, wanted: dict[int, int]) -> list[tuple[int, int]]:
    """The first word and the size of each load in the cheapest cover. None reaches past the segment's last 16 bytes."""
    order = list(wanted)
    limit = align_up(b.interface.kernarg_size, 16) >> 2
    sizes = (1, 2, 3, 4, 8, 16) if b.chip.has_scalar_dwordx3 else (1, 2, 4, 8, 16)
    costs = [0] * (len(order) + 1)  # of covering the words from each place in `order` on
    choices = [(0, 0, 0)] * len(order)  # the load to start with, and the place that follows it
    for place in range(len(order) - 1, -1, -1):
        costs[place] = 1 << 30
        if not wanted[order[place]]:
            continue  # a tuple is never cut in two
        for first in range(order[place], max(order[place] - 2, -1), -1):
            end, moves = place, 0
            for size in sizes:
                while end < len(order) and order[end] < first + size:
                    length = wanted[order[end]]
                    moves += length if length and (order[end] - first) % length else 0
                    end += 1
                cost = _INSTRUCTION * (1 + moves) + _IDLE_SGPR * (size - end + place) + costs[end]
                if end > place and first + size <= limit and cost < costs[place]:
                    costs[place], choices[place] = cost, (first, size, end)
                if end == len(order):
                    break
    loads: list[tuple[int, int]] = []
    place = 0
    while place < len(order):
        first, size, place = choices[place]
        loads.append((first, size))
    return loads


def _value_at(b: Lowering, words: dict[int, Value], offset: int, type: Type) -> Value:
    if type.kind in (ARRAY, STRUCT):
        members = [_value_at(b, words, offset + type.offset_of(n), type.member(n)) for n in range(type.count)]
        return composite(ops.AGGREGATE, type, members)
    covering = [words[index] for index in range(offset >> 2, (offset + type.store_size + 3) >> 2)]
    return from_words(b, type, bits_at(b, covering, 8 * (offset & 3), type.bits))
