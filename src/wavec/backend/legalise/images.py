"""Image loads, stores, atomics, samples and queries."""

from wavec.backend.forms.image_calls import ImageCall
from wavec.backend.legalise.arithmetic import first_opcode
from wavec.backend.legalise.buffers import cache_policy
from wavec.backend.legalise.lowering import NO_OPERAND, Handler, Lowering
from wavec.backend.legalise.parts import composite, elements_of, from_words, joined, whole, words_of
from wavec.ir import ops
from wavec.ir.module import Function
from wavec.ir.types import I32, STRUCT, VOID, Type, integer
from wavec.ir.values import DIVERGENT, Value, undef
from wavec.isa import images
from wavec.isa.instruction import GLC, ORDERED, Instruction
from wavec.isa.opcode import IMAGE
from wavec.native import Final
from wavec.optimise.builder import word

_RENAMED: Final = {
    "getlod": "get_lod", "getresinfo": "get_resinfo", "msaa_load_x": "msaa_load",
    "atomic_min_flt": "atomic_fmin", "atomic_max_flt": "atomic_fmax",
}  # fmt: skip
_LAYERED: Final = (3, 4, 5, 7)  # cubes and arrays, by `dim`
_VOLATILE: Final = 1 << 31  # in the policy


def _paired(b: Lowering, values: list[Value]) -> list[Value]:
    """Words, with two 16-bit values in each."""
    words = [words_of(b, value)[0] for value in values]
    if not values or values[0].type.bits != 16:
        return words
    return [
        b.make(ops.PACK, I32, words[n : n + 2]) if n + 1 < len(words) else words[n] for n in range(0, len(words), 2)
    ]


def _opcode_stem(b: Lowering, call: Value, form: ImageCall) -> str:
    stem = "_".join(form.words)
    if form.kind == "msaa" and (stem == "msaa_load") != (b.chip.generation >= 11):
        b.refuse(f"llvm.{call.text}")  # one mnemonic reads one sample up to gfx10, and four after it
    return "image_" + _RENAMED.get(stem, stem)


def _address(b: Lowering, form: ImageCall, values: list[Value], fields: dict[str, int]) -> list[Value]:
    """An offset, a bias and a depth to compare with; then gradients in two directions; then coordinates."""
    extras = len([each for each in form.words if each in ("o", "b", "c")])
    count = images.GRADIENTS[form.dim] if "d" in form.words or "cd" in form.words else 0
    across, down = values[extras : extras + count], values[extras + count : extras + 2 * count]
    coordinates = values[extras + 2 * count :]
    fields["a16"] = int(coordinates[0].type.bits == 16)
    if fields["a16"] and b.chip.generation < 9:
        b.refuse("a 16-bit image address")
    if count and b.chip.generation >= 10:
        fields["g16"] = int(across[0].type.bits == 16)
    elif count and across[0].type.bits != coordinates[0].type.bits:
        b.refuse("an image address whose gradients and coordinates differ in width")
    words = [words_of(b, value)[0] for value in values[:extras]]
    return words + _paired(b, across) + _paired(b, down) + _paired(b, coordinates)


def _spread(b: Lowering, template: Instruction, words: list[Value]) -> list[Value]:
    """The address as operands. Chips that take it from scattered registers are spared the copies into a row."""
    is_in_row = all(
        part.op == ops.INPUT and not part.text and part.imm == words[0].imm + index for index, part in enumerate(words)
    )
    if b.chip.level < 1030 or (is_in_row and b.chip.generation < 12):  # gfx10.1 has errata with scattered ones
        return [joined(b, words)]
    parts: list[Value] = []
    for size in images.part_sizes(template, len(words), b.chip):
        parts.append(joined(b, words[:size]))
        words = words[size:]
    return parts


def _template(b: Lowering, call: Value, form: ImageCall, fields: dict[str, int], suffix: str) -> Instruction:
    name = _opcode_stem(b, call, form) + ("_g16" if fields.pop("g16", 0) else "")
    template = b.instruction(first_opcode(b, call, [name + suffix]))
    template.fields = fields
    if b.chip.generation >= 10:
        fields["dim"] = form.dim
    else:
        fields["da"] = int(form.dim in _LAYERED)
    fields["unorm"] = call.args[-3].imm if form.has_sampler else 1
    policy = call.args[-1].imm
    template.cache = cache_policy(b, policy) & ~(GLC if form.kind == "atomic" else 0)
    if policy & _VOLATILE or form.kind == "atomic":
        template.alias = ORDERED
    return template


def _note_width(b: Lowering, type: Type, fields: dict[str, int]) -> None:
    if type.scalar.bits not in (16, 32) or (type.scalar.bits == 16 and not b.chip.has_16bit_insts):
        b.refuse(f"image data of type {type.name}")
    fields["d16"] = int(type.scalar.bits == 16)


def _issue(b: Lowering, template: Instruction, address: list[Value], others: list[Value], words: int) -> Value:
    parts = _spread(b, template, address)
    is_effect = words == 0 or template.alias == ORDERED
    type = integer(32 * words) if words else VOID
    result = b.issue(template, type, [parts[0], *others, *parts[1:]], ops.WRITES if is_effect else ops.READS)
    result.level = DIVERGENT
    return result


def _lower_image(b: Lowering, call: Value, args: list[Value]) -> Value:
    form = ImageCall(call)
    if not b.chip.has_images or form.dim < 0 or args[form.resource].type.bits != 256:
        b.refuse(f"llvm.{call.text}")
    fields: dict[str, int] = {}
    address = _address(b, form, args[form.address : form.resource], fields)
    sampler = whole(b, args[form.resource + 1]) if form.has_sampler else NO_OPERAND
    descriptors = [whole(b, args[form.resource]), sampler]
    if form.kind == "atomic":
        data = [part for value in args[: form.data_count] for part in words_of(b, value)]
        fields["dmask"] = (1 << len(data)) - 1
        template = _template(b, call, form, fields, "_rtn" if call.uses else "")
        old = _issue(b, template, address, [*descriptors, joined(b, data)], len(data) if call.uses else 0)
        return from_words(b, call.type, words_of(b, old)[: call.type.words]) if call.uses else old
    fields["dmask"] = args[form.data_count].imm & 15
    if form.kind != "store":
        return _read(b, call, form, fields, address, descriptors)
    _note_width(b, args[0].type, fields)
    template = _template(b, call, form, fields, "")
    data = words_of(b, args[0])
    if fields["d16"] and b.chip.has_unpacked_d16:
        data = [words_of(b, element)[0] for element in elements_of(b, args[0])]
    data = _padded(data, images.data_words(template, b.chip))
    return _issue(b, template, address, [*descriptors, joined(b, data)], 0)


def _padded(words: list[Value], count: int) -> list[Value]:
    return (words + [undef(I32)] * count)[:count]


def _read(
    b: Lowering, call: Value, form: ImageCall, fields: dict[str, int], address: list[Value], others: list[Value]
) -> Value:
    """With tfe or lwe a status word follows the data. A texel that is missing leaves all of them as they were."""
    type, control = call.type.member(0) if call.type.kind == STRUCT else call.type, call.args[-2].imm
    has_status = control != 0
    if type is VOID and not control:  # a sample that is only there to fill the cache
        fields["dmask"] = 1
        template = _template(b, call, form, fields, "")
        template.alias = ORDERED
        _issue(b, template, address, others, 1)
        return NO_OPERAND
    if control > 3 or has_status != (call.type.kind == STRUCT):
        b.refuse(f"llvm.{call.text} with this result and failure control {control}")
    if not fields["dmask"] and not has_status:
        return undef(type)
    if control & 1 and b.chip.has_unified_registers:  # its bit chooses AGPRs there
        b.refuse("tfe")
    _note_width(b, type, fields)
    if form.kind == "gather4" and fields["dmask"].bit_count() != 1:
        b.refuse("a gather of other than one component")
    fields["dmask"], fields["tfe"], fields["lwe"] = fields["dmask"] or 1, control & 1, control >> 1
    template = _template(b, call, form, fields, "_tied" if has_status else "")
    if control >> 1 and b.chip.generation >= 12 and not form.has_sampler:
        b.refuse("lwe without a sampler")
    count = images.data_words(template, b.chip) + int(control == 2)
    b.reads_images = True
    zeros = [joined(b, [word(0)] * count)] if has_status else []
    words = words_of(b, _issue(b, template, address, others + zeros, count))
    data = words[:-1] if has_status else words
    if fields["d16"] and b.chip.has_unpacked_d16:
        data = _paired(b, [from_words(b, type.scalar, [part]) for part in data])
    result = from_words(b, type, _padded(data, type.words))
    return composite(ops.AGGREGATE, call.type, [result, words[-1]]) if has_status else result


def _intersect_ray(b: Lowering, call: Value, args: list[Value]) -> Value:
    node, direction, inverse = args[0], args[3], args[4]
    template = b.instruction(first_opcode(b, call, [f"image_bvh{'64' if node.type.bits == 64 else ''}_intersect_ray"]))
    is_half = direction.type.scalar.bits == 16
    template.fields = {"dmask": 15, "unorm": 1, "r128": 1, "a16": int(is_half)}
    slopes = elements_of(b, direction) + elements_of(b, inverse)
    if is_half and b.chip.generation >= 11:
        slopes = [slopes[index] for index in (0, 3, 1, 4, 2, 5)]
    address = [part for value in args[:3] for part in words_of(b, value)] + _paired(b, slopes)
    return from_words(b, call.type, words_of(b, _issue(b, template, address, [whole(b, args[5]), NO_OPERAND], 4)))


def drop_unused_components(function: Function) -> None:
    """Clears the dmask bits of the words that nothing reads. For legal IR without dead values."""
    readers: dict[Value, list[Value]] = {}
    for block in function.blocks:
        for value in block.values:
            if value.op == ops.WORD and _has_a_word_for_each_component(value.args[0]):
                readers.setdefault(value.args[0], []).append(value)
    for load, words in readers.items():
        if len(words) == load.uses:
            _keep_only(load, words)
    function.apply_forwards()


def _keep_only(load: Value, words: list[Value]) -> None:
    template = load.instruction
    assert template is not None and template.fields is not None
    components = [bit for bit in (1, 2, 4, 8) if template.fields["dmask"] & bit]
    kept = sorted({each.imm for each in words if each.imm < len(components)}) or [0]
    template.fields["dmask"] = sum([components[index] for index in kept])
    tied = template.opcode.tied
    if tied >= 0:
        kept.append(len(components))  # the status
        load.args[tied] = Value(ops.TUPLE, integer(32 * len(kept)), [word(0)] * len(kept))
    load.type = integer(32 * len(kept))
    for each in words:
        each.imm = kept.index(each.imm)
        each.forward = load if len(kept) == 1 else None


def _has_a_word_for_each_component(load: Value) -> bool:
    instruction = load.instruction
    if instruction is None or instruction.opcode.unit != IMAGE:
        return False
    return not instruction.field("d16") and load.text.startswith(("image_load", "image_sample", "image_get"))


HANDLERS: Final[dict[str, Handler]] = {"amdgcn.image": _lower_image, "amdgcn.image.bvh.intersect.ray": _intersect_ray}
