"""Within a block, reaches an address or a product from a recent one by adding the difference."""

from wavec.facts.known_bits import leans_on_flags, maximum
from wavec.ir import ops
from wavec.ir.offsets import index_type, signed
from wavec.ir.types import I32
from wavec.ir.values import Block, Value, constant
from wavec.native import Final, final
from wavec.optimise.editor import Editor
from wavec.optimise.linear import WRAPPING, LinearForm, is_exact, keeps_extension
from wavec.optimise.unit import Unit

_RECENT: Final = 3  # earlier addresses to try: each one that is used stays in registers

# A value, a second factor or the value again, whether it is a product, and how they are extended.
Factors = tuple[Value, Value, bool, int]


@final
class _Address:
    def __init__(self, value: Value, form: LinearForm) -> None:
        self.value = value
        self.offset = form.offset
        self.scales: dict[Factors, int] = {}
        for term in form.terms:
            product = term.value
            if product.op == ops.MUL and (term.extension == WRAPPING or keeps_extension(product, term.extension)):
                self._add_product(product, term.extension, term.scale)
            else:
                self._add((product, product, False, term.extension), term.scale)

    def _add(self, factors: Factors, scale: int) -> None:
        self.scales[factors] = self.scales.get(factors, 0) + scale

    def _add_product(self, product: Value, extension: int, scale: int) -> None:
        first, second = product.args[0], product.args[1]
        if not _is_offset(first):
            first, second = second, first
        if _is_offset(first) and is_exact(first, extension):
            amount = first.args[1]
            self._add(
                (second, second, False, extension), scale * (amount.imm if extension == ops.ZEXT else signed(amount))
            )
            first = first.args[0]
        self._add((first, second, True, extension) if first.id < second.id else (second, first, True, extension), scale)

    def step_from(self, earlier: _Address) -> tuple[Factors, int] | None:
        """The one plain term in which the two differ, if that is all."""
        differences = [
            (factors, self.scales.get(factors, 0) - earlier.scales.get(factors, 0))
            for factors in self.scales | earlier.scales
            if self.scales.get(factors, 0) != earlier.scales.get(factors, 0)
        ]
        return differences[0] if len(differences) == 1 and not differences[0][0][2] else None


def _is_offset(value: Value) -> bool:
    return value.op in (ops.ADD, ops.OR) and value.args[1].op == ops.CONST


def follow_strides(unit: Unit) -> bool:
    editor = Editor(unit.function)
    for block in unit.function.blocks:
        _rebase_addresses(editor, block)
    return editor.commit()


def _rebase_addresses(editor: Editor, block: Block) -> None:
    recent: dict[Value, list[_Address]] = {}  # by pointer
    reached: dict[Value, Value] = {}
    for access in block.values:
        if not (ops.LOAD <= access.op <= ops.CMPXCHG and access.args[0].type.bits == 64):
            continue
        base, distance = access.args[0], 0
        if base.op == ops.PTRADD and base.args[1].op == ops.CONST:
            base, distance = base.args[0], signed(base.args[1]) * base.imm
        if base.op != ops.PTRADD or base.block is not block or maximum(base.args[1]) * base.imm < 1 << 31:
            continue  # it is at hand, or fits the instruction's 32-bit offset
        editor.anchor = access
        if base not in reached:
            reached[base] = _reached(editor, base, recent)
        if reached[base] is not base:
            access.args[0] = editor.offset(reached[base], distance)


def _reached(editor: Editor, base: Value, recent: dict[Value, list[_Address]]) -> Value:
    form = LinearForm(base)
    if any(term.addend for term in form.terms):
        return base
    address, others = _Address(base, form), recent.setdefault(form.pointer, [])
    for earlier in others[: -_RECENT - 1 : -1] if form.steps > 2 else []:
        step = address.step_from(earlier)
        if step is not None:
            (term, _, _, extension), scale = step
            wide = index_type(base.type)
            distance = editor.emit(ops.MUL, wide, [editor.resize(term, wide, extension), constant(wide, scale)])
            moved = editor.emit(ops.PTRADD, base.type, [earlier.value, distance], 1)
            address.value = editor.offset(moved, address.offset - earlier.offset)
            break
    others.append(address)
    return address.value


def share_products(unit: Unit) -> bool:
    """(x + c) * y is an earlier (x + d) * y plus a shift of y, where c - d is a power of two."""
    editor = Editor(unit.function)
    latest: dict[tuple[Value, Value], tuple[Value, int]] = {}
    for block in unit.function.blocks:
        for product in block.values:
            if product.op != ops.MUL or product.type is not I32 or product.args[1].op == ops.CONST:
                continue
            first, second = product.args if _is_offset(product.args[0]) else product.args[::-1]
            amount = 0
            if _is_offset(first) and (first.op == ops.ADD or first.args[1].imm & maximum(first.args[0]) == 0):
                if leans_on_flags(first):
                    continue
                first.flags = 0  # a later product may need it where it wraps
                first, amount = first.args[0], signed(first.args[1])
            earlier = latest.get((first, second))
            if earlier is not None and earlier[0].block is block and (amount - earlier[1]).bit_count() == 1:
                editor.anchor, earlier[0].flags = product, 0
                step = editor.emit(ops.MUL, I32, [second, constant(I32, amount - earlier[1])])
                editor.replace(product, editor.emit(ops.ADD, I32, [earlier[0], step]))
            if not leans_on_flags(product):
                latest[first, second] = product.resolved(), amount
                if amount == 0:
                    latest[second, first] = product, 0
    return editor.commit()
