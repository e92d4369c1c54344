"""Prints instructions and operands in LLVM's syntax. Operations that LLVM lacks look like instructions of it."""

from wavec.ir import ops, types
from wavec.ir.offsets import signed
from wavec.ir.spelling import (
    FLAGS,
    INTRINSIC_OPS,
    KEYWORD_ATTRIBUTES,
    METADATA_FLAGS,
    ORDERINGS,
    POISON_ARGUMENT,
    TYPE_ATTRIBUTES,
)
from wavec.ir.types import Type
from wavec.ir.values import Attributes, Block, CallSite, Value
from wavec.native import Final, final

_INTRINSIC_NAMES: Final = {op: name for name, op in reversed(INTRINSIC_OPS.items())}
_ORDERING_NAMES: Final = {flags: name for name, flags in reversed(ORDERINGS.items())}
_PLAIN_CHARACTERS: Final = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_.$-"


def quoted(text: str, encoding: str = "utf-8") -> str:
    printable = [chr(c) if 32 <= c < 127 and chr(c) not in '"\\' else f"\\{c:02X}" for c in text.encode(encoding)]
    return '"' + "".join(printable) + '"'


def identifier(name: str) -> str:
    return name if name.strip(_PLAIN_CHARACTERS) == "" and name[:1] not in "0123456789" else quoted(name)


def spaced(*parts: str) -> str:
    return " ".join([part for part in parts if part])


def attribute_text(attributes: Attributes) -> str:
    parts: list[str] = []
    for name, setting in attributes.table.items():
        if name not in KEYWORD_ATTRIBUTES:
            parts.append(quoted(name) + (f"={quoted(setting)}" if setting else ""))
        elif name in TYPE_ATTRIBUTES and attributes.pointee is not None:
            parts.append(f"{name}({attributes.pointee.name})")
        elif name == "align":
            parts.append(f"align {setting}")
        else:
            parts.append(f"{name}({setting})" if setting else name)
    return " ".join(parts)


def _flag_text(value: Value) -> str:
    words: list[str] = []
    left = value.flags
    for word, flags in FLAGS.items():
        if flags and left & flags == flags and (word != "nsw" or value.op != ops.PTRADD):
            words.append(word)
            left &= ~flags
    return " ".join(words)


def _float_text(type: Type, bits: int) -> str:
    if type.bits == 16:
        return f"0x{'H' if type is types.F16 else 'R'}{bits:04X}"
    if type is types.F32:  # written as the double of the same value
        exponent, fraction = (bits >> 23) & 0xFF, bits & 0x7FFFFF
        if exponent:
            exponent = 0x7FF if exponent == 0xFF else exponent + 896
        elif fraction:
            shift = 24 - fraction.bit_length()
            exponent, fraction = 897 - shift, (fraction << shift) & 0x7FFFFF
        bits = (bits >> 31) << 63 | exponent << 52 | fraction << 29
    return f"0x{bits:016X}"


def _scalar_text(value: Value) -> str:
    if value.type.count == 2:  # a legalised pair
        return hex(value.imm)
    type = value.type
    if type.kind == types.FLOAT:
        return _float_text(type, value.imm)
    if type.kind == types.POINTER:
        return f"inttoptr (i{type.bits} {value.imm} to {type.name})" if value.imm else "null"
    if type is types.I1:
        return "true" if value.imm else "false"
    return str(signed(value))


def _ordering_text(value: Value) -> str:
    ordering = _ORDERING_NAMES.get(value.flags & ORDERINGS["seq_cst"], "")
    if value.op == ops.CMPXCHG:
        ordering += " " + (
            ordering if ordering == "seq_cst" else "acquire" if value.flags & ops.ACQUIRE else "monotonic"
        )
    return spaced(f"syncscope({quoted(value.text)})" if value.text else "", ordering)


def _attachments(value: Value) -> str:
    nodes = [(kind, "i32 1" * (flag == ops.NONTEMPORAL)) for kind, flag in METADATA_FLAGS.items() if value.flags & flag]
    if value.flags & ops.NOT_PRIVATE:
        nodes.append(("noalias.addrspace", f"i32 {types.PRIVATE}, i32 {types.PRIVATE + 1}"))
    if value.op in (ops.FDIV, ops.SQRT) and value.imm:
        sixteenths = (16 * value.imm + 9) // 10  # exact as a float, and reads back as the same tenths
        nodes.append(("fpmath", f"float {sixteenths / 16:f}"))
    bits = (value.type.mask & ~value.zeros).bit_length()
    if value.op in (ops.LOAD, ops.CALL, ops.INTRINSIC) and value.type.kind == types.INTEGER and bits < value.type.bits:
        nodes.append(("range", f"{value.type.name} 0, {value.type.name} {1 << bits}"))
    return "".join([f", !{kind} !{{{items}}}" for kind, items in nodes])


@final
class ValuePrinter:
    """Gives the values and blocks of one function names that differ."""

    def __init__(self) -> None:
        self.names: dict[object, str] = {}
        self.counts: dict[str, int] = {}

    def _unique(self, owner: object, wish: str, prefix: str) -> str:
        name = self.names.get(owner)
        if name is None:
            name = stem = prefix + wish if wish == "" or wish[0].isdigit() else wish
            while name in self.counts:
                self.counts[stem] += 1
                name = f"{stem}.{self.counts[stem]}"
            self.counts[name] = 0
            name = self.names[owner] = identifier(name)
        return name

    def label(self, block: Block) -> str:
        return self._unique(block, block.name, "b")

    def operand(self, value: Value) -> str:
        op = value.op
        if value.block is not None or op == ops.ARGUMENT:
            return "%" + self._unique(value, value.name, "v")
        if op == ops.CONST:
            return _scalar_text(value)
        if op == ops.UNDEF:
            return "undef"
        if op == ops.ZERO:
            return "zeroinitializer"
        if op == ops.BYTES:
            return "c" + quoted(value.text, "latin-1")
        if op == ops.SYMBOL:
            return "@" + identifier(value.text)
        if op == ops.METADATA:
            text = "!" + quoted(value.text)
            return text if value.text.startswith(("round.", "fpexcept.")) else f"!{{{text}}}"
        return self._expression(value)

    def typed(self, value: Value) -> str:
        return f"{value.type.name} {self.operand(value)}"

    def _list(self, values: list[Value]) -> str:
        return ", ".join([self.typed(value) for value in values])

    def _expression(self, value: Value) -> str:
        if value.op == ops.AGGREGATE:
            spelling = value.type.name
            width = 2 if spelling.startswith("<{") else 1
            return spelling[:width] + self._list(value.args) + spelling[-width:]
        if value.op == ops.PTRADD or ops.TRUNC <= value.op <= ops.ADDRSPACECAST:
            keyword, operands = self._keyword_and_operands(value)
            return f"{keyword} ({operands})"
        return f"{ops.NAMES[value.op]} ({self._list(value.args)})"

    def instruction(self, value: Value, block: Block) -> list[str]:
        """The lines for one value: one, except for an aggregate, which LLVM builds member by member."""
        if value.op == ops.AGGREGATE:
            return self._insertions(value)
        if value.op == ops.PHI:
            edges = sorted(zip(block.preds, value.args), key=lambda edge: edge[0].index)
            pairs = [f"[ {self.operand(arg)}, %{self.label(pred)} ]" for pred, arg in edges]
            text = spaced("phi", _flag_text(value), value.type.name, ", ".join(pairs))
        elif value.op >= ops.JUMP:
            text = self._terminator(value, [f"label %{self.label(succ)}" for succ in block.succs])
        elif value.op in _INTRINSIC_NAMES or value.op >= ops.CALL:
            text = self._call(value)
        elif value.op >= ops.ALLOCA:
            text = self._memory(value)
        else:
            text = spaced(*self._keyword_and_operands(value))
        text += _attachments(value)
        return [text if value.type is types.VOID else f"{self.operand(value)} = {text}"]

    def _insertions(self, value: Value) -> list[str]:
        keyword, index_type = ("insertelement", "i32 ") if value.type.kind == types.VECTOR else ("insertvalue", "")
        lines: list[str] = []
        partial = "undef"
        for index, arg in enumerate(value.args):
            is_last = index == len(value.args) - 1
            name = self.operand(value) if is_last else "%" + self._unique((value, index), "part", "")
            lines.append(f"{name} = {keyword} {value.type.name} {partial}, {self.typed(arg)}, {index_type}{index}")
            partial = name
        return lines

    def _keyword_and_operands(self, value: Value) -> tuple[str, str]:
        op, args, name, flags = value.op, value.args, ops.NAMES[value.op], _flag_text(value)
        if op <= ops.ASHR or ops.EQ <= op <= ops.FREM:
            if op <= ops.FULE and op >= ops.EQ:
                name, flags = ("icmp", name) if op <= ops.SLE else ("fcmp", spaced(flags, name[1:]))
            return spaced(name, flags), f"{self.typed(args[0])}, {self.operand(args[1])}"
        operands = self._list(args)
        if ops.TRUNC <= op <= ops.ADDRSPACECAST:
            operands += f" to {value.type.name}"
        elif op == ops.PTRADD:
            name, operands = "getelementptr", ("i8, " if value.imm == 1 else f"[{value.imm} x i8], ") + operands
        elif op == ops.SHUFFLE:
            lanes = ", ".join(["i32 poison" if lane < 0 else f"i32 {lane}" for lane in value.indices])
            name, operands = "shufflevector", f"{operands}, <{len(value.indices)} x i32> <{lanes}>"
        elif op in (ops.EXTRACTVALUE, ops.INSERTVALUE):
            operands += "".join([f", {index}" for index in value.indices])
        elif op != ops.FNEG and not ops.FREEZE <= op <= ops.INSERTELEMENT:
            number = f"#{value.imm}" if value.imm or op == ops.WORD else ""
            operands = spaced(value.text, number, f"({operands}) to {value.type.name}")
        return spaced(name, flags), operands

    def _memory(self, value: Value) -> str:
        op, args = value.op, value.args
        if op == ops.FENCE:
            return f"fence {_ordering_text(value)}"
        if op == ops.ALLOCA and not args:  # legalised
            return f"frame #{value.imm}"
        if op == ops.ALLOCA:
            return f"alloca i8, {self.typed(args[0])}, align {value.imm}, addrspace({value.type.space})"
        keyword, operands = ops.NAMES[op], self._list(args)
        if op == ops.ATOMIC:
            keyword, operands = "atomicrmw", f"{ops.ATOMIC_KINDS[value.indices[0]]} {operands}"
        elif op != ops.CMPXCHG:
            keyword += " atomic" if value.flags & ops.MONOTONIC else ""
            operands = f"{value.type.name if op == ops.LOAD else self.typed(args[1])}, {self.typed(args[0])}"
        volatile = "volatile" if value.flags & ops.VOLATILE else ""
        return spaced(keyword, volatile, operands, _ordering_text(value)) + f", align {value.imm}"

    def _call(self, value: Value) -> str:
        op, args, site = value.op, value.args, value.site
        if value.instruction is not None and op == ops.CALL:  # legalised: its arguments are words in fixed registers
            callee = "@llvm." + value.instruction.opcode.name
        elif op == ops.CALL:
            callee, args = self.operand(args[0]), args[1:]
        elif op == ops.ASM and site is not None:
            side_effect = "sideeffect" if value.flags & ops.VOLATILE else ""
            callee = spaced("asm", side_effect, f"{quoted(value.text)}, {quoted(site.constraints)}")
        else:
            callee = "@llvm." + _INTRINSIC_NAMES.get(op, value.text)
        listed = [spaced(arg.type.name, _param_text(site, index), self.operand(arg)) for index, arg in enumerate(args)]
        flags = _flag_text(value)
        if op in POISON_ARGUMENT:
            listed.append("i1 true" if value.flags & POISON_ARGUMENT[op] else "i1 false")
            flags = ""
        call = f"{value.type.name} {callee}({', '.join(listed)})"
        if site is None:
            return spaced("call", flags, call)
        convention = "" if site.convention == "ccc" else site.convention
        return spaced("call", flags, convention, attribute_text(site.result), call, attribute_text(site.attributes))

    def _terminator(self, value: Value, targets: list[str]) -> str:
        operands = [self.typed(arg) for arg in value.args]
        if value.op == ops.SWITCH:
            cases = [f"{case}, {target}" for case, target in zip(operands[1:], targets[1:])]
            return f"switch {operands[0]}, {targets[0]} [ {'  '.join(cases)} ]"
        if value.op == ops.RETURN:
            return "ret " + (", ".join(operands) or "void")
        return "unreachable" if value.op == ops.UNREACHABLE else "br " + ", ".join(operands + targets)


def _param_text(site: CallSite | None, index: int) -> str:
    return attribute_text(site.params[index]) if site is not None and index < len(site.params) else ""
