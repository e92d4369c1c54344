"""Matrix multiply-adds: MFMA and WMMA, and their sparse forms SMFMAC and SWMMAC."""

from wavec.backend.legalise.addresses import address_of
from wavec.backend.legalise.arithmetic import as_type, first_opcode, register_type
from wavec.backend.legalise.lowering import NO_OPERAND, Handler, Lowering
from wavec.backend.legalise.memory import Access, address_operands
from wavec.backend.legalise.parts import joined, whole, words_of
from wavec.ir import ops
from wavec.ir.values import DIVERGENT, Value
from wavec.isa.instruction import MAY_ALIAS, Instruction
from wavec.isa.opcode import PACKED
from wavec.native import Final

_SMALL_FLOAT_WORDS: Final = (8, 8, 6, 6, 4)  # of a factor in fp8, bf8, fp6, bf6 and fp4
_TRANSPOSING_LOADS: Final = {
    "amdgcn.ds.read.tr4.b64": "ds_load_b64_tr_b4",
    "amdgcn.ds.read.tr6.b96": "ds_load_b96_tr_b6",
    "amdgcn.ds.read.tr8.b64": "ds_load_b64_tr_b8",
    "amdgcn.ds.read.tr16.b64": "ds_load_b64_tr_b16",
    "amdgcn.global.load.tr.b64": "global_load_tr_b64",
    "amdgcn.global.load.tr.b128": "global_load_tr_b128",
}


def _plain_name(call: Value) -> str:
    return "v_" + call.text.removeprefix("amdgcn.").replace(".", "_")


def _issue(b: Lowering, call: Value, template: Instruction, sources: list[Value]) -> Value:
    opcode = template.opcode
    pairs = zip(opcode.defs + opcode.srcs, [call, *sources])
    if any(slot.size and value is not NO_OPERAND and slot.size != value.type.words for slot, value in pairs):
        b.refuse(f"llvm.{call.text} with these types in waves of {b.chip.wave_size}")
    if opcode.flags & PACKED:
        template.op_sel_hi = 7
    result = b.issue(
        template,
        register_type(call.type),
        [source if source is NO_OPERAND else whole(b, source) for source in sources],
        call.flags,
    )
    result.level = DIVERGENT
    return as_type(b, call.type, result)


def _dense_mfma(b: Lowering, call: Value, args: list[Value]) -> Value:
    """The opcode's name may part the shape from the factors' type, and may count the blocks between them."""
    plain = _plain_name(call)
    result, rest = plain.removeprefix("v_mfma_").removesuffix("_1k").split("_", 1)
    factors = rest.lstrip("0123456789x")
    stem = f"v_mfma_{result}_{rest.removesuffix(factors)}"
    size = int(rest.partition("x")[0])
    blocks = call.type.count * 64 // (size * size)
    template = b.instruction(first_opcode(b, call, [plain, f"{stem}_{blocks}b_{factors}", f"{stem}_{factors}"]))
    template.fields = {"cbsz": args[3].imm & 7, "abid": args[4].imm & 15, "blgp": args[5].imm & 7}
    return _issue(b, call, template, args[:3])


def _scaled_mfma(b: Lowering, call: Value, args: list[Value]) -> Value:
    template = b.instruction(first_opcode(b, call, [_plain_name(call).replace("_scale", "")]))
    if any(arg.op != ops.CONST or arg.imm for arg in args[5:]):
        b.refuse(f"llvm.{call.text} with scales")
    factors: list[Value] = []
    for factor, format in ((args[0], args[3].imm), (args[1], args[4].imm)):
        if format >= len(_SMALL_FLOAT_WORDS) or factor.type.words < _SMALL_FLOAT_WORDS[format]:
            b.refuse(f"llvm.{call.text} with a {factor.type.name} in format {format}")
        factors.append(joined(b, words_of(b, factor)[: _SMALL_FLOAT_WORDS[format]]))
    template.fields = {"cbsz": args[3].imm, "blgp": args[4].imm}
    return _issue(b, call, template, [*factors, args[2]])


def _sparse_mfma(b: Lowering, call: Value, args: list[Value]) -> Value:
    template = b.instruction(first_opcode(b, call, [_plain_name(call)]))
    template.fields = {"cbsz": args[4].imm & 7, "abid": args[5].imm & 15}
    return _issue(b, call, template, [args[0], args[1], args[3], args[2]])


def _wmma(b: Lowering, call: Value, args: list[Value]) -> Value:
    template = b.instruction(first_opcode(b, call, [_plain_name(call)]))
    if "_iu" in template.opcode.name:  # the neg bits say which factors are signed
        template.neg, template.clamp = args[0].imm | args[2].imm << 1, args[-1].imm != 0
        args = [args[1], *args[3:-1]]
    if call.text.startswith("amdgcn.swmmac"):
        return _issue(b, call, template, [args[0], args[1], args[3], args[2]])
    is_tied = call.text.endswith(".tied")
    if len(args) > 3 and (args[3].imm or is_tied):
        if b.chip.generation > 11:
            b.refuse("a WMMA result in half of each register")
        template.op_sel = args[3].imm << 2
    return _issue(b, call, template, args[:3] + ([args[2]] if is_tied else []))


def _transposing_load(b: Lowering, call: Value, args: list[Value]) -> Value:
    template = b.instruction(first_opcode(b, call, [_TRANSPOSING_LOADS[call.text]]))
    pointer = call.args[0]
    sources = address_operands(b, Access(pointer.type.space, MAY_ALIAS), template, address_of(b.legal(pointer)))
    return _issue(b, call, template, sources)


HANDLERS: Final[dict[str, Handler]] = {
    "amdgcn.mfma": _dense_mfma,
    "amdgcn.mfma.scale": _scaled_mfma,
    "amdgcn.smfmac": _sparse_mfma,
    "amdgcn.wmma": _wmma,
    "amdgcn.swmmac": _wmma,
    **dict.fromkeys(_TRANSPOSING_LOADS, _transposing_load),
}
