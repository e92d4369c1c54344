"""Random programs behave the same after scheduling, allocation, lowering and tidying."""

import pytest
from machine_model import Machine, assert_same_behaviour
from machine_programs import random_function

from wavec.backend.pseudos.lower_pseudos import lower_pseudos
from wavec.backend.registers.allocate import allocate
from wavec.backend.registers.register_limits import sgpr_limit, vector_limit
from wavec.backend.scheduling.schedule import schedule
from wavec.backend.tidying.tidy import tidy
from wavec.isa.chips import find_chip
from wavec.mir.function import CALLABLE, KERNEL
from wavec.mir.verifier import verify_machine_function
from wavec.verify.allocation import check_allocation, record

CHIPS = ["gfx600", "gfx803", "gfx908", "gfx90a", "gfx942", "gfx1030", "gfx1100", "gfx1201"]


def compile_and_compare(function):
    verify_machine_function(function)
    expected = Machine(function).run()
    schedule(function)
    verify_machine_function(function)
    claims = record(function)
    allocate(function)
    check_allocation(function, claims)
    for step in (lower_pseudos, tidy):
        step(function)
        verify_machine_function(function)
    actual = Machine(function).run()
    assert_same_behaviour(expected, actual)
    assert function.kind != CALLABLE or actual.damage_to_caller() == []
    assert function.chip.vector_registers(function.vgprs, function.agprs) <= vector_limit(function)
    assert function.sgprs <= sgpr_limit(function)
    return function


@pytest.mark.parametrize("mcpu", CHIPS)
def test_low_pressure_needs_no_spills(mcpu):
    for seed in range(6):
        function = compile_and_compare(random_function(seed, find_chip(mcpu), statements=30, live=6))
        assert function.spilled_sgprs == function.spilled_vgprs == 0


@pytest.mark.parametrize("mcpu", CHIPS)
def test_high_pressure_spills_within_the_limits(mcpu):
    function = compile_and_compare(random_function(1, find_chip(mcpu), statements=30, live=130, waves=20))
    assert function.spilled_sgprs > 0
    assert function.spilled_vgprs > 0


@pytest.mark.parametrize("mcpu", CHIPS)
@pytest.mark.parametrize("kind", [KERNEL, CALLABLE])
def test_calls_keep_live_values_and_the_callers_registers(mcpu, kind):
    for seed, live in enumerate([5, 20, 60]):
        compile_and_compare(random_function(seed, find_chip(mcpu), statements=20, live=live, kind=kind, calls=True))
