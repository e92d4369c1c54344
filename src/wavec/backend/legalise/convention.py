"""LLVM's calling convention: which registers hold the arguments and results of functions and shaders."""

from wavec.backend.abi.convention import RETURN_ADDRESS, argument_sgprs
from wavec.backend.legalise import stack
from wavec.backend.legalise.bfloats import upper_half
from wavec.backend.legalise.lowering import Lowering, legal_type
from wavec.backend.legalise.parts import composite, elements_of, from_words, sign_extended, words_of, zero_extended
from wavec.ir import ops
from wavec.ir.types import BF16, BUFFER_POINTER, F16, F32, FLOAT, I1, I32, INTEGER, VECTOR, VOID, Type, align_up, vector
from wavec.ir.values import Attributes, Value, undef
from wavec.isa.operands import FIRST_VGPR
from wavec.mir.function import CALLABLE, KERNEL, SHADER
from wavec.native import Final, final
from wavec.target import numbers_in

CALLABLE_CONVENTIONS: Final = ("ccc", "fastcc", "coldcc", "spir_func", "amdgpu_gfx")
ON_STACK: Final = -1
_RESULT_VGPRS: Final = 32
_GRAPHICS_VGPRS: Final = 136  # for a shader's arguments and results, and for the results of amdgpu_gfx functions
_SHADER_SGPRS: Final = 44
_PIXEL_INPUTS: Final = 16


@final
class Places:
    """Hands out the registers, and then the stack, to one list of arguments."""

    def __init__(self, b: Lowering, is_graphics: bool) -> None:
        self.is_graphics = is_graphics
        self.sgprs = argument_sgprs(b.chip, is_graphics)
        self.vgpr = FIRST_VGPR
        self.stack_size = 0

    def next_register(self, is_scalar: bool) -> int:
        if is_scalar and self.sgprs:
            return self.sgprs.pop(0)
        if (is_scalar and self.is_graphics) or self.vgpr == FIRST_VGPR + (32 if self.is_graphics else 31):
            return ON_STACK
        self.vgpr += 1
        return self.vgpr - 1

    def registers_for(self, type: Type, count: int, attributes: Attributes) -> list[int]:
        if self.is_graphics and type is I1:
            return [ON_STACK]
        return [self.next_register(attributes.has("inreg")) for _ in range(count)]

    def next_bytes(self, size: int, align: int) -> int:
        offset = align_up(self.stack_size, max(4, align))
        self.stack_size = offset + max(4, size)
        return offset


def alignment_of(attributes: Attributes) -> int:
    """Of what a byval or byref argument points to."""
    return int(attributes.get("align", "1" if attributes.pointee is None else str(attributes.pointee.align)))


def returns_in_memory(b: Lowering, type: Type, is_graphics: bool) -> bool:
    """Then the caller passes the address as a first argument."""
    return len(register_types(b, type)) > (_GRAPHICS_VGPRS if is_graphics else _RESULT_VGPRS)


def _is_packed(b: Lowering, type: Type) -> bool:
    """Whether a vector travels as its words, and not as an element in each register."""
    bits = type.scalar.bits
    return type.kind == VECTOR and (bits & 31 == 0 or (bits == 16 and b.chip.has_16bit_insts))


def _travels_as_float(b: Lowering, type: Type) -> bool:
    return type.kind == FLOAT and type.bits == 16 and not b.chip.has_16bit_insts


def register_types(b: Lowering, type: Type) -> list[Type]:
    """For each register that a value takes, the type of what it holds a part of."""
    if type.kind < VECTOR or _is_packed(b, type):
        return [type.scalar] * type.words
    return [part for index in range(type.count) for part in register_types(b, type.member(index))]


def to_registers(b: Lowering, type: Type, value: Value, attributes: Attributes) -> list[Value]:
    """`type` is that of the value before it was made legal."""
    if type.kind >= VECTOR and not _is_packed(b, type):
        members = enumerate(elements_of(b, value))
        return [part for index, member in members for part in to_registers(b, type.member(index), member, attributes)]
    if type.space == BUFFER_POINTER:  # its offset is the lowest word, but travels after the resource
        words = words_of(b, value)
        return words[1:] + words[:1]
    if _travels_as_float(b, type):
        return words_of(b, b.convert(ops.FPEXT, F32, value))
    if attributes.has("signext"):
        return sign_extended(b, value)
    return zero_extended(b, value) if attributes.has("zeroext") else words_of(b, value)


def from_registers(b: Lowering, type: Type, words: list[Value]) -> Value:
    """Takes the words that it uses off the front of the list."""
    if type.kind >= VECTOR and not _is_packed(b, type):
        members = [from_registers(b, type.member(index), words) for index in range(type.count)]
        return composite(ops.AGGREGATE, type, members)
    own = words[: type.words]
    del words[: type.words]
    if type.space == BUFFER_POINTER:
        own = own[-1:] + own[:-1]
    if _travels_as_float(b, type):
        wide = from_words(b, F32, own)
        if type is BF16:
            return upper_half(b, wide)
        wide.flags |= ops.EXACT  # see `holds_half`
        return b.convert(ops.FPTRUNC, type, wide)
    return from_words(b, legal_type(type), own)


def note_extension(words: list[Value], type: Type, attributes: Attributes) -> None:
    if type.kind == INTEGER and type.bits < 32:
        if attributes.has("zeroext"):
            words[0].zeros = I32.mask ^ type.mask
        elif attributes.has("signext"):
            words[0].sign_bits = 33 - type.bits


def receive_arguments(b: Lowering) -> None:
    if b.output.kind == SHADER:
        _receive_in_shader(b)
        return
    function = b.function
    if function.convention not in CALLABLE_CONVENTIONS:
        b.refuse(f"the calling convention {function.convention}")
    places = Places(b, function.convention == "amdgpu_gfx")
    if returns_in_memory(b, function.result, places.is_graphics):
        b.result_address = b.register_input(places.next_register(False), 1 << 31)
    for argument, attributes in zip(function.arguments, function.params, strict=True):
        if attributes.has("byval") and attributes.pointee is not None:
            offset = places.next_bytes(attributes.pointee.size, alignment_of(attributes))
            argument.forward = stack.stack_address(b, "arguments", offset, 4)
            continue
        words = _receive(b, places, argument.type, attributes)
        argument.forward = from_registers(b, argument.type, words)
    b.output.frame_size = places.stack_size


def _receive(b: Lowering, places: Places, type: Type, attributes: Attributes) -> list[Value]:
    count = len(register_types(b, type))
    registers = places.registers_for(type, count, attributes)
    words = [b.register_input(register) for register in registers if register != ON_STACK]
    if len(words) == count:
        note_extension(words, type, attributes)
        return words
    rest, area = vector(I32, count - len(words)), stack.stack_address(b, "arguments", 0, 4)
    return words + words_of(b, stack.load_private(b, area, places.next_bytes(rest.store_size, 4), rest, 4))


def _receive_in_shader(b: Lowering) -> None:
    function, interface = b.function, b.interface
    skipped = _enable_pixel_inputs(b) if function.convention == "amdgpu_ps" else []
    for argument, attributes in zip(function.arguments, function.params, strict=True):
        if argument in skipped:
            argument.forward = undef(legal_type(argument.type))
            continue
        count = len(register_types(b, argument.type))
        if attributes.has("inreg"):
            first = interface.shader_sgprs
            interface.shader_sgprs += count
        else:
            first = FIRST_VGPR + interface.shader_vgprs
            interface.shader_vgprs += count
        if interface.shader_sgprs > _SHADER_SGPRS or interface.shader_vgprs > _GRAPHICS_VGPRS:
            b.refuse(f"a shader with arguments in more than {_SHADER_SGPRS} SGPRs or {_GRAPHICS_VGPRS} VGPRs")
        words = [b.register_input(first + index) for index in range(count)]
        note_extension(words, argument.type, attributes)
        argument.forward = from_registers(b, argument.type, words)


def _enable_pixel_inputs(b: Lowering) -> list[Value]:
    """The first vector arguments are inputs that the hardware can leave out. Returns those that get no registers."""
    function, interface = b.function, b.interface
    arguments = [each for each in function.arguments if not function.params[each.imm].has("inreg")][:_PIXEL_INPUTS]
    enabled = sum([1 << index for index, argument in enumerate(arguments) if argument.uses])
    allocated = enabled | [*numbers_in(function, "InitialPSInputAddr"), 0][0]
    skipped = [argument for index, argument in enumerate(arguments) if not allocated >> index & 1]
    if _lacks_weights(allocated):
        interface.shader_vgprs = 2
        enabled, allocated = enabled | 1, allocated | 1
    elif b.system == "amdpal" and _lacks_weights(enabled):  # other drivers add to what is enabled themselves
        enabled |= allocated & -allocated
    interface.pixel_inputs, interface.allocated_pixel_inputs = enabled, allocated
    return skipped


def _lacks_weights(inputs: int) -> bool:
    """The hardware hangs without any interpolation weights, or with the position's W but no perspective ones."""
    return inputs & 0x7F == 0 or (inputs & 0xF == 0 and inputs >> 11 & 1 == 1)


def lower_return(b: Lowering, original: Value) -> Value:
    """A RETURN of words, with the register of each in `indices`."""
    result = Value(ops.RETURN, VOID, [], 0, 0, original.position)
    result.indices = []
    if b.output.kind == KERNEL:
        return result
    if original.args:
        value, type = b.legal(original.args[0]), original.args[0].type
        if b.result_address is not None:
            stack.store_private(b, b.result_address, 0, value, type.align)
        else:
            result.args += _returned_words(b, type, value, b.function.result_attributes)
            result.indices += _result_registers(b, type)
    return with_return_address(b, result)


def _returned_words(b: Lowering, type: Type, value: Value, attributes: Attributes) -> list[Value]:
    """A narrow integer goes as a half, which tells selection that nothing reads the rest of its word."""
    words, scalar = to_registers(b, type, value, attributes), value.type.scalar
    if scalar.kind != INTEGER or scalar.bits > 16 or _is_packed(b, value.type):
        return words
    if attributes.has("signext") or attributes.has("zeroext") or scalar is I1:
        return words
    return [part if part.block is None else from_words(b, F16, [part]) for part in words]


def with_return_address(b: Lowering, result: Value) -> Value:
    """A function that makes calls saves and restores it along with the preserved registers."""
    if b.output.kind == CALLABLE and not b.output.callees:
        result.args += [b.register_input(RETURN_ADDRESS), b.register_input(RETURN_ADDRESS + 1)]
        result.indices += [RETURN_ADDRESS, RETURN_ADDRESS + 1]
    return result


def _result_registers(b: Lowering, type: Type) -> list[int]:
    """A shader leaves halves and floats in VGPRs, and all else in SGPRs."""
    registers: list[int] = []
    sgprs = vgprs = 0
    for part in register_types(b, type):
        is_vector = part.kind == FLOAT and part.bits <= 32 and not (part is BF16 and type.kind == VECTOR)
        if b.output.kind == CALLABLE or is_vector:
            registers.append(FIRST_VGPR + vgprs)
            vgprs += 1
        else:
            registers.append(sgprs)
            sgprs += 1
    if sgprs > _SHADER_SGPRS or vgprs > _GRAPHICS_VGPRS:
        b.refuse(f"a shader with results in more than {_SHADER_SGPRS} SGPRs or {_GRAPHICS_VGPRS} VGPRs")
    return registers
