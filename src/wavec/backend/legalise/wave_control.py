"""Barriers, waits, messages, scheduling hints and the other intrinsics that act on the wave as a whole."""

from wavec.backend.legalise.arithmetic import first_opcode
from wavec.backend.legalise.lanes import ballot
from wavec.backend.legalise.lowering import NO_OPERAND, Handler, Lowering, legal_type
from wavec.backend.legalise.parts import from_words, whole, words_of
from wavec.backend.legalise.pinned import Pinned
from wavec.ir import ops
from wavec.ir.types import I32, I64, VOID, Type
from wavec.ir.values import SCALAR, Value
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import FIELD
from wavec.isa.operands import EXEC, FIRST_TTMP, FLAT_SCRATCH, M0, physical
from wavec.mir import pseudo
from wavec.native import Final
from wavec.optimise.builder import boolean, word

# Each is the opcode of the same name, or of that name and its result's width. A further argument goes in M0.
_SCALAR_OPCODES: Final = """
s.barrier.signal.isfirst s.dcache s.decperflevel s.get.barrier.state s.get.waveid.in.workgroup s.getreg s.incperflevel
s.memrealtime s.memtime s.nop s.quadmask s.sendmsg s.sendmsghalt s.sethalt s.setprio s.sleep s.ttracedata s.wait
s.waitcnt s.wqm
"""
_REGISTERS: Final = {
    "m0": M0, "exec": EXEC, "exec_lo": EXEC, "exec_hi": EXEC + 1,
    "flat_scratch": FLAT_SCRATCH, "flat_scratch_lo": FLAT_SCRATCH, "flat_scratch_hi": FLAT_SCRATCH + 1,
}  # fmt: skip
_WORKGROUP_BARRIER: Final = -1
_GET_REALTIME: Final = 0x83  # a message
_CYCLES: Final = 29  # a hardware register; on gfx12 the next one holds the upper word


def _scalar_instruction(b: Lowering, call: Value, args: list[Value]) -> Value:
    stem = call.text.removeprefix("amdgcn.").replace(".", "_")
    template = b.instruction(first_opcode(b, call, [stem, f"{stem}_b{call.type.bits}"]))
    if stem == "s_get_barrier_state" and args[0].op != ops.CONST:
        b.refuse(f"llvm.{call.text} of a barrier that is no constant")
    sources = [whole(b, arg) for arg in args]
    if sources and template.opcode.srcs and template.opcode.srcs[0].type == FIELD:
        sources[0] = word(sources[0].imm & 0xFFFF)
    if stem.startswith("s_sendmsg") and sources[-1].op == ops.UNDEF:
        sources[-1] = word(0)
    return b.issue(template, call.type, sources, call.flags)


def _replicate_bits(b: Lowering, call: Value, args: list[Value]) -> Value:
    return b.issue(b.instruction("s_bitreplicate_b64_b32"), I64, args, call.flags)


def _wait_for_export_turn(b: Lowering, call: Value, args: list[Value]) -> Value:
    return b.effect("s_wait_event", [word(2)])  # gfx11 wants bit 0 clear, and gfx12 bit 1 set


def _set_hardware_register(b: Lowering, call: Value, args: list[Value]) -> Value:
    name = "s_setreg_imm32_b32" if args[1].op == ops.CONST else "s_setreg_b32"
    return b.effect(name, [word(args[0].imm & 0xFFFF), args[1]])


def _order_memory(b: Lowering, call: Value, args: list[Value]) -> Value:
    return b.issue(Instruction(pseudo.WAIT, [], []), VOID, [], ops.WRITES)  # for nothing, but it keeps its place


def _order_everything(b: Lowering, call: Value, args: list[Value]) -> Value:
    return b.issue(Instruction(pseudo.SCHEDULE_BARRIER, [], []), VOID, [], ops.WRITES)


def _ignore_hint(b: Lowering, call: Value, args: list[Value]) -> Value:
    return NO_OPERAND


def _is_only_wave(b: Lowering) -> bool:
    return b.function.is_kernel and b.target.max_workgroup_size <= b.chip.wave_size


def _barrier(b: Lowering, call: Value, args: list[Value]) -> Value:
    if call.text != "amdgcn.s.barrier":
        b.refuse("a named barrier")
    if _is_only_wave(b):
        return _order_memory(b, call, args)
    if not b.has("s_barrier_signal"):
        return b.effect("s_barrier", [])
    b.effect("s_barrier_signal", [word(_WORKGROUP_BARRIER)])
    return b.effect("s_barrier_wait", [word(_WORKGROUP_BARRIER & 0xFFFF)])


def _half_barrier(b: Lowering, call: Value, args: list[Value]) -> Value:
    is_for_workgroup = args[0].op == ops.CONST and args[0].imm == _WORKGROUP_BARRIER & args[0].type.mask
    if is_for_workgroup and _is_only_wave(b) and b.has("s_barrier_signal"):
        return _order_memory(b, call, args)
    return _scalar_instruction(b, call, args)


def _hardware_register(b: Lowering, number: int, bits: int) -> Value:
    return b.issue(b.instruction("s_getreg_b32"), I32, [word(number | (bits - 1) << 11)], ops.WRITES)


def _read_cycles(b: Lowering, call: Value, args: list[Value]) -> Value:
    if b.has("s_memtime"):
        return b.issue(b.instruction("s_memtime"), I64, [], ops.WRITES)
    if b.chip.generation < 12:
        return from_words(b, I64, [_hardware_register(b, _CYCLES, 20), word(0)])
    before, low, high = (_hardware_register(b, number, 32) for number in (_CYCLES + 1, _CYCLES, _CYCLES + 1))
    # If the lower word wrapped between the reads, then it was zero at some time between them.
    return from_words(b, I64, [b.select(b.compare(ops.EQ, before, high), low, word(0)), high])


def _read_steady_clock(b: Lowering, call: Value, args: list[Value]) -> Value:
    name = first_opcode(b, call, ["s_memrealtime", "s_sendmsg_rtn_b64"])
    return b.issue(b.instruction(name), I64, [] if name == "s_memrealtime" else [word(_GET_REALTIME)], ops.WRITES)


def _register_named(b: Lowering, name: str, type: Type) -> int:
    is_absent = name.startswith("flat") and not 7 <= b.chip.generation <= 9
    if name not in _REGISTERS or is_absent or type.bits != (64 if name in ("exec", "flat_scratch") else 32):
        b.refuse(f"the register '{name}' as an {type.name}")
    return _REGISTERS[name]


def _read_register(b: Lowering, call: Value, args: list[Value]) -> Value:
    type = legal_type(call.type)
    register = _register_named(b, args[0].text, type)
    if register in (EXEC, EXEC + 1):
        return from_words(b, type, [*words_of(b, ballot(b, boolean(True))), word(0)][register - EXEC :][: type.words])
    return b.issue(b.instruction(f"s_mov_b{type.bits}"), type, [Value(ops.INPUT, type, [], register)], ops.WRITES)


def _write_register(b: Lowering, call: Value, args: list[Value]) -> Value:
    type, pinned = args[1].type, Pinned()
    pinned.take(physical(_register_named(b, args[0].text, type), type.words), words_of(b, args[1]))
    pinned.issue(b, pseudo.SCHEDULE_BARRIER, SCALAR)
    return NO_OPERAND


def _wave_id(b: Lowering, call: Value, args: list[Value]) -> Value:
    if not b.chip.has_architected_sgprs:
        b.refuse(f"llvm.{call.text}")
    return b.make(ops.UBFE, I32, [b.register_input(FIRST_TTMP + 8), word(25), word(5)])


HANDLERS: Final[dict[str, Handler]] = {
    **{"amdgcn." + name: _scalar_instruction for name in _SCALAR_OPCODES.split()},
    "amdgcn.iglp.opt": _ignore_hint,
    "amdgcn.s.barrier": _barrier,
    "amdgcn.s.barrier.signal": _half_barrier,
    "amdgcn.s.barrier.wait": _half_barrier,
    "amdgcn.s.bitreplicate": _replicate_bits,
    "amdgcn.s.setreg": _set_hardware_register,
    "amdgcn.s.wait.event.export.ready": _wait_for_export_turn,
    "amdgcn.sched.barrier": _order_everything,
    "amdgcn.sched.group.barrier": _ignore_hint,
    "amdgcn.wave.barrier": _order_memory,
    "amdgcn.wave.id": _wave_id,
    "read_register": _read_register,
    "read_volatile_register": _read_register,
    "write_register": _write_register,
    "readcyclecounter": _read_cycles,
    "readsteadycounter": _read_steady_clock,
}
