"""A quick run of the random kernels through the whole compiler."""

from wavec.cli.main import run_command
from wavec.verify.generator import random_kernel


def test_a_seed_gives_one_kernel():
    assert random_kernel(7) == random_kernel(7) != random_kernel(8)


def test_the_kernels_have_every_feature():
    text = "".join(map(random_kernel, range(200)))
    features = ("half", "switch", "loop", "s.barrier", "alloca", "call i32 @f", "atomicrmw", "volatile", "i256", "sdiv")
    features += ("cmpxchg", "mul nsw", "mul nuw", "bfloat", "<2 x half>", "%test", "seq_cst")
    assert [feature for feature in features if feature not in text] == []


def test_random_kernels_compile_rightly_on_every_generation(capsys):
    status = run_command(["fuzz", "--count", "85", "-verify-machineinstrs"])
    assert (status, capsys.readouterr().out) == (0, "85 of 85 kernels agree\n")
