"""Intrinsics that ask about the launch or the stack, and those that end the program."""

from wavec.backend.abi.convention import RETURN_ADDRESS
from wavec.backend.legalise import inputs, stack
from wavec.backend.legalise.lowering import NO_OPERAND, Handler, Lowering, legal_type
from wavec.backend.legalise.parts import from_words, words_of
from wavec.backend.legalise.pinned import Pinned
from wavec.errors import CompileError
from wavec.ir import ops, types
from wavec.ir.types import I32, I64
from wavec.ir.values import SCALAR, Value, constant
from wavec.isa.instruction import Instruction
from wavec.isa.operands import M0, SGPR, Operand, physical, symbol
from wavec.mir import pseudo
from wavec.mir.function import CALLABLE, SHADER
from wavec.native import Final
from wavec.optimise.builder import word

_LEGACY_GRID: Final = {"ngroups": 0, "global.size": 12, "local.size": 24}  # offsets in the kernel's arguments
# gfx11.0 ignores s_trap in a privileged wave. Such a wave then tells its queue to abort, and halts.
_ABORT_QUEUE: Final = """s_trap 2
s_sendmsg_rtn_b32 ${0}, sendmsg(MSG_RTN_GET_DOORBELL)
s_and_b32 ${0}, ${0}, 0x3ff
s_or_b32 m0, ${0}, 0x400
s_sendmsg sendmsg(MSG_INTERRUPT)
s_sethalt 5"""


def _is_in_segment(b: Lowering, call: Value, args: list[Value]) -> Value:
    space = types.LOCAL if call.text.endswith("shared") else types.PRIVATE
    return b.compare(ops.EQ, words_of(b, args[0])[1], inputs.aperture(b, space))


def _legacy_grid(b: Lowering, call: Value, args: list[Value]) -> Value:
    what, _, dimension = call.text.removeprefix("r600.read.").rpartition(".")
    if b.is_hsa or what not in _LEGACY_GRID or not b.function.is_kernel:
        raise CompileError(f"llvm.{call.text} is only for kernels, and not for HSA", b.position)
    offset = _LEGACY_GRID[what] + 4 * "xyz".index(dimension)
    size = inputs.load_input(b, inputs.input_pair(b, "kernarg_segment_ptr"), offset, I32)
    size.zeros = 0xFFFF0000 if what == "local.size" else 0
    return size


def _return_address(b: Lowering, call: Value, args: list[Value]) -> Value:
    if b.output.kind != CALLABLE or args[0].imm:
        return constant(I64, 0)
    return from_words(b, I64, [b.register_input(RETURN_ADDRESS), b.register_input(RETURN_ADDRESS + 1)])


def _program_counter(b: Lowering, call: Value, args: list[Value]) -> Value:
    low, high = words_of(b, b.issue(b.instruction("s_getpc_b64"), I64, []))
    if b.chip.generation >= 12:  # its s_getpc does not extend the sign of the 48-bit address
        high = b.make(ops.SBFE, I32, [high, word(0), word(16)])
    return from_words(b, I64, [low, high])


def _relocated_constant(b: Lowering, call: Value, args: list[Value]) -> Value:
    """The value of a symbol that the driver defines."""
    return words_of(b, b.issue(Instruction(pseudo.ADDRESS, [], [symbol(args[0].text, "abs32")]), I64, []))[0]


def _restore_stack(b: Lowering, call: Value, args: list[Value]) -> Value:
    stack.restore_stack(b, args[0])
    return NO_OPERAND


def _assemble(b: Lowering, text: str, pinned: Pinned) -> Value:
    pinned.take(symbol(text, "assembly"), [])
    pinned.issue(b, pseudo.ASSEMBLY, SCALAR)
    return NO_OPERAND


def _end_program(b: Lowering, call: Value, args: list[Value]) -> Value:
    return _assemble(b, "s_endpgm", Pinned())


def _has_trap_handler(b: Lowering) -> bool:
    return b.is_hsa and b.chip.switches.get("trap-handler", True)


def _trap(b: Lowering, call: Value, args: list[Value]) -> Value:
    if not _has_trap_handler(b):
        return _end_program(b, call, args)
    pinned = Pinned()
    if b.chip.level == 1100:
        pinned.results.append(Operand(SGPR, 1))
        pinned.clobbers.append(physical(M0))
        return _assemble(b, _ABORT_QUEUE, pinned)
    if b.chip.generation <= 8 and b.output.kind != SHADER:  # later handlers find the queue themselves
        pinned.take(physical(0, 2), words_of(b, inputs.queue_pointer(b)))
    return _assemble(b, "s_trap 2", pinned)


def _debug_trap(b: Lowering, call: Value, args: list[Value]) -> Value:
    return b.effect("s_trap", [word(3)]) if _has_trap_handler(b) else NO_OPERAND


HANDLERS: Final[dict[str, Handler]] = {
    "amdgcn.workitem.id": lambda b, call, _: inputs.workitem_id(b, "xyz".index(call.text[-1])),
    "amdgcn.workgroup.id": lambda b, call, _: inputs.workgroup_id(b, "xyz".index(call.text[-1])),
    "amdgcn.dispatch.ptr": lambda b, _, __: inputs.input_pair(b, "dispatch_ptr"),
    "amdgcn.dispatch.id": lambda b, _, __: inputs.input_pair(b, "dispatch_id"),
    "amdgcn.queue.ptr": lambda b, _, __: inputs.input_pair(b, "queue_ptr"),
    "amdgcn.kernarg.segment.ptr": lambda b, _, __: inputs.input_pair(b, "kernarg_segment_ptr"),
    "amdgcn.implicitarg.ptr": lambda b, _, __: inputs.implicit_arguments(b),
    "amdgcn.groupstaticsize": lambda b, _, __: word(b.interface.lds_size),
    "amdgcn.is.shared": _is_in_segment,
    "amdgcn.is.private": _is_in_segment,
    "amdgcn.s.getpc": _program_counter,
    "amdgcn.reloc.constant": _relocated_constant,
    "amdgcn.endpgm": _end_program,
    "r600.read": _legacy_grid,
    "returnaddress": _return_address,
    "frameaddress": lambda b, call, _: constant(legal_type(call.type), 0),  # LLVM's answer for "unknown"
    "stacksave": lambda b, _, __: stack.save_stack(b),
    "stackrestore": _restore_stack,
    "trap": _trap,
    "ubsantrap": _trap,
    "debugtrap": _debug_trap,
}
