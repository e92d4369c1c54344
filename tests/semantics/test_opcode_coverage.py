"""Every arithmetic opcode has a meaning that fits its operands, and the two forms of the algebra agree on it."""

import numpy as np
import pytest
from opcode_calls import instruction_of, random_register, source_sizes

from wavec.isa.chips import find_chip
from wavec.isa.opcode import HAS_CLAMP, LANE_MASK, MATRIX, SALU, VALU, WRITES_SCC
from wavec.isa.semantics import FloatMode, floats, matrix_meaning, meaning
from wavec.isa.semantics.arrays import ARRAYS

CHIPS = ("gfx600", "gfx700", "gfx803", "gfx900", "gfx908", "gfx90a", "gfx950", "gfx1030", "gfx1150", "gfx1200")
NOT_ARITHMETIC = (
    "s_getpc", "s_getreg", "s_movrel", "s_set", "v_clrexcp", "v_interp", "v_mbcnt", "v_movrel", "v_nop", "v_permlane",
    "v_pipeflush", "v_read", "v_screen", "v_swap", "v_writelane",
)  # fmt: skip
ARRAYS_ONLY = ("fp8", "bf8", "fp6", "bf6", "fp4", "v_cvt_sr", "v_mqsad_u32")


def arithmetic_opcodes(chip):
    opcodes = chip.table.all_opcodes()
    return [each for each in opcodes if each.unit in (SALU, VALU) and not each.name.startswith(NOT_ARITHMETIC)]


def result_sizes(opcode):
    if opcode.name.startswith(("v_cmpx", "v_cmpsx")):
        return [0]
    sizes = [0 if slot.type == LANE_MASK and opcode.unit == VALU else slot.size for slot in opcode.defs]
    return sizes * (2 if "exec_" in opcode.name else 1) + [0] * bool(opcode.flags & WRITES_SCC)


@pytest.mark.parametrize("mcpu", CHIPS)
def test_each_opcode_gives_the_results_that_its_row_lists(mcpu):
    chip, generator = find_chip(mcpu), np.random.default_rng(0)
    for opcode in arithmetic_opcodes(chip):
        instruction = instruction_of(opcode)
        with np.errstate(all="ignore"):
            if opcode.flags & MATRIX:
                shapes = [(slot.size or 8, 2, chip.wave_size) for slot in opcode.srcs]
                sources = [generator.integers(0, 2**32, shape, np.uint32) for shape in shapes]
                result = matrix_meaning(opcode, chip)(instruction, sources)
                assert result.shape == (opcode.defs[0].size, 2, chip.wave_size), opcode
                continue
            found = meaning(opcode, chip)
            assert found is not None, opcode
            sources = [random_register(generator, size, 4) for size in source_sizes(opcode)]
            previous = random_register(generator, 1, 4) if found.reads_destination(instruction) else None
            results = found.run(instruction, sources, FloatMode(), previous)
        sizes = [len(each) if isinstance(each, list) else each.itemsize // 4 for each in results]
        assert sizes == result_sizes(opcode), opcode


def same_but_for_nan_payloads(first, second, definition):
    kind = definition.results[0]
    if first == second or not (kind.letter in "fxz" or (kind.letter == "u" and kind.width <= 32)):
        return first == second
    width = kind.width if kind.letter != "u" else 16
    pieces = [np.array([value], np.uint64).view(f"u{width // 8}") for value in (first, second)]
    return ((pieces[0] == pieces[1]) | floats.is_nan(ARRAYS, pieces[0]) & floats.is_nan(ARRAYS, pieces[1])).all()


def test_the_solver_computes_what_the_arrays_do():
    z3 = pytest.importorskip("z3")
    from wavec.isa.semantics.symbolic import SymbolicAlgebra

    def literal(array, lane):
        value = array[lane % len(array)].item()
        return z3.BoolVal(value) if array.dtype == bool else z3.BitVecVal(value, 8 * array.itemsize)

    generator, lanes, compared = np.random.default_rng(1), 6, set()
    for chip in map(find_chip, ("gfx1200", "gfx950", "gfx600")):
        for opcode in arithmetic_opcodes(chip):
            found = None if opcode.flags & MATRIX else meaning(opcode, chip)
            if found is None or found.definition in compared or any(word in opcode.name for word in ARRAYS_ONLY):
                continue
            compared.add(found.definition)
            clamp = bool(opcode.flags & HAS_CLAMP) and generator.random() < 0.3
            instruction = instruction_of(opcode, clamp=clamp, op_sel_hi=7)
            mode = FloatMode(*generator.choice([0, 3], 2).tolist())
            arrays = [random_register(generator, size, lanes) for size in (*source_sizes(opcode), 1)]
            names = [z3.FreshConst(literal(array, 0).sort()) for array in arrays]
            algebra = SymbolicAlgebra()
            terms = found.run(instruction, names[:-1], mode, names[-1], algebra)
            with np.errstate(all="ignore"):
                wanted = found.run(instruction, arrays[:-1], mode, arrays[-1])
            for lane in range(lanes * algebra.is_exact):
                values = [(name, literal(array, lane)) for name, array in zip(names, arrays, strict=True)]
                for term, array in zip(terms, wanted, strict=True):
                    got = z3.simplify(z3.substitute(term, *values))
                    got = z3.is_true(got) if z3.is_bool(got) else got.as_long()
                    expected = array[lane % len(array)].item()
                    assert same_but_for_nan_payloads(got, expected, found.definition), (opcode, values)
    assert len(compared) > 500
