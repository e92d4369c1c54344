import pytest
from emit_helpers import emit, kernel_metadata

import wavec


def module(*functions, head="chip gfx900"):
    return emit(head + "".join(f"\n{function} allocated\n s_endpgm" for function in functions))


def test_registers_are_the_most_and_stacks_the_deepest():
    program = module(
        "kernel @k callees=(a b) frame_size=4 vgprs=2",
        "function @a callees=(c) frame_size=16 sgprs=40",
        "function @b callees=(c) frame_size=32 uses_vcc",
        "function @c frame_size=64 frame_align=64 vgprs=50",
        "function @unused frame_size=999 vgprs=100",
        head="chip gfx1030",
    )
    (kernel,) = program.kernels
    assert (kernel.vgprs, kernel.sgprs, kernel.scratch, kernel.dynamic_stack) == (50, 42, 4 + 64 + 64, False)


def test_every_way_into_a_cycle_sees_all_of_it():
    program = module(
        "kernel @k callees=(a)",
        "kernel @l callees=(b)",
        "function @a callees=(b) vgprs=60",
        "function @b callees=(a) vgprs=3",
    )
    assert [(kernel.vgprs, kernel.dynamic_stack) for kernel in program.kernels] == [(60, True)] * 2


@pytest.mark.parametrize("callee", ['""', "elsewhere"])
def test_an_unknown_callee_gets_all_that_it_may_use(callee):
    functions = "kernel @k callees=(f)", f"function @f callees=({callee})"
    metadata = kernel_metadata(module(*functions))
    assert (metadata[".vgpr_count"], metadata[".uses_dynamic_stack"]) == (64, True)
    assert metadata[".sgpr_count"] >= 104
    old = kernel_metadata(module(*functions, head="chip gfx900 code_object_version=4"))
    assert old[".private_segment_fixed_size"] == 16384


def test_a_long_chain_of_calls_needs_no_recursion():
    chain = [f"function @f{n} callees=(f{n + 1}) frame_size=4" for n in range(1100)]
    assert module("kernel @k callees=(f0)", *chain, "function @f1100").kernels[0].scratch == 4400


@pytest.mark.parametrize(
    ("properties", "message"),
    [
        ("lds_size=65537", "needs 65537 bytes of LDS, but gfx900 allows 65536"),
        ("frame_size=200000", "needs 200000 bytes of scratch for each work-item, but gfx900 allows 131056"),
        ("vgprs=65", "needs 65 vector registers in workgroups of 1024, but gfx900 allows 64"),
    ],
)
def test_limits_give_the_need_and_the_limit(properties, message):
    with pytest.raises(wavec.CompileError, match=message):
        module(f"kernel @k {properties}")
