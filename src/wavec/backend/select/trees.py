"""Whole trees of sums or of logic that are one instruction, in whatever order they were written."""

from wavec.backend.select.bytes import Field
from wavec.backend.select.demand import without_idle_steps
from wavec.ir import ops
from wavec.ir.values import SCALAR, Value
from wavec.isa.chips import Chip
from wavec.isa.instruction import Instruction
from wavec.isa.opcode import PACKED
from wavec.native import Final
from wavec.optimise.builder import word

# By the length of a factor: the opcodes for unsigned and signed ones. An `iu` opcode takes signedness from neg.
_DOT_PRODUCTS: Final = {
    4: (["v_dot8_u32_u4"], ["v_dot8_i32_i4", "v_dot8_i32_iu4"]),
    8: (["v_dot4_u32_u8"], ["v_dot4_i32_i8", "v_dot4_i32_iu8"]),
    16: (["v_dot2_u32_u16"], ["v_dot2_i32_i16"]),
}
_MAX_TERMS: Final = 9
_COLUMNS: Final = (0xF0, 0xCC, 0xAA)  # of each source in the truth table of v_bitop3_b32


def _is_inner(value: Value, root: Value) -> bool:
    return value.uses == 1 and value.block is root.block and value.level != SCALAR


def choose_dot_product(root: Value, wanted: int, chip: Chip) -> bool:
    """For an ADD of the products of like parts of two words, and of at most one other term."""
    terms = root.args.copy()
    others: list[Value] = []
    pairs: list[tuple[Field, Field]] = []
    while terms and len(terms) + len(pairs) + len(others) <= _MAX_TERMS:
        term = terms.pop(0)
        if pairs and len(pairs) * pairs[0][0].length == 32:
            others.append(term)
        elif term.op == ops.ADD and _is_inner(term, root):
            terms += term.args
            terms.sort(key=_is_sum)
        elif not (term.op == ops.MUL and _is_inner(term, root) and _add_pair(pairs, term, wanted)):
            others.append(term)
    if terms or len(others) > 1 or not pairs or len(pairs) * pairs[0][0].length != 32:
        return False
    first, second = pairs[0]
    for name in _DOT_PRODUCTS[first.length][first.is_signed]:
        opcode = chip.find_opcode(name)
        if opcode is not None:
            root.instruction = instruction = Instruction(opcode, [], [])
            instruction.op_sel_hi, instruction.neg = 7 if opcode.flags & PACKED else 0, 3 if "_iu" in name else 0
            root.args = [first.home, second.home, others[0] if others else word(0)]
            return True
    return False


def _is_sum(term: Value) -> bool:
    return term.op == ops.ADD


def _factor(value: Value, wanted: int) -> Field:
    """The low bits of a product come from the low bits of its factors alone."""
    bits = max(8, wanted.bit_length())
    field = Field(without_idle_steps(value, (1 << bits) - 1))
    if bits <= field.length and bits in _DOT_PRODUCTS:
        field.length, field.is_signed = bits, False
    return field


def _add_pair(pairs: list[tuple[Field, Field]], product: Value, wanted: int) -> bool:
    x, y = _factor(product.args[0], wanted), _factor(product.args[1], wanted)
    if pairs and x.home is not pairs[0][0].home:
        x, y = y, x
    first, second = pairs[0] if pairs else (x, y)
    if x.length not in _DOT_PRODUCTS or x.start % x.length or x.start != y.start or x.start + x.length > 32:
        return False
    if x.home is not first.home or y.home is not second.home or any(x.start == pair[0].start for pair in pairs):
        return False
    if any(each.length != first.length or each.is_signed != first.is_signed for each in (x, y)):
        return False
    pairs.append((x, y))
    return True


def choose_truth_table(root: Value, chip: Chip) -> bool:
    """For logic of more than one step on at most three words."""
    sources: list[Value] = []
    if not any(ops.AND <= arg.op <= ops.XOR and _is_inner(arg, root) for arg in root.args):
        return False
    table = _truth_table(root, root, sources, 3)
    if len(sources) > 3 or not sources:
        return False
    root.instruction = Instruction(chip.opcode("v_bitop3_b32"), [], [])
    root.instruction.fields = {"bitop3": table}
    root.args = [*sources, sources[0], sources[0]][:3]
    return True


def _truth_table(value: Value, root: Value, sources: list[Value], depth: int) -> int:
    if value.op == ops.CONST and value.imm == 0xFFFFFFFF:
        return 0xFF
    if depth and ops.AND <= value.op <= ops.XOR and (value is root or _is_inner(value, root)):
        x, y = (
            _truth_table(value.args[0], root, sources, depth - 1),
            _truth_table(value.args[1], root, sources, depth - 1),
        )
        return x & y if value.op == ops.AND else x | y if value.op == ops.OR else x ^ y
    if value not in sources:
        sources.append(value)
    return _COLUMNS[sources.index(value) % 3]
