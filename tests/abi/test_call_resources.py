"""What a kernel reserves for callees that are not in its module."""

import re
import subprocess

import pytest

import wavec

CYCLE = """
declare void @outside()
define void @a() noinline {
  call void @b()
  call void @outside()
  ret void
}
define void @b() noinline {
  call void @a()
  fence seq_cst
  ret void
}
define amdgpu_kernel void @through_a() {
  call void @a()
  ret void
}
define amdgpu_kernel void @through_b() {
  call void @b()
  ret void
}"""


def test_every_way_into_a_cycle_allows_for_what_the_cycle_calls():
    assert re.findall(r"\.amdhsa_next_free_vgpr (\d+)", wavec.compile(CYCLE, "gfx900").assembly()) == ["64", "64"]


@pytest.mark.llvm
@pytest.mark.parametrize("mcpu", ["gfx600", "gfx700", "gfx802", "gfx803"])
def test_all_sgprs_with_the_special_ones_fit_the_descriptor(mcpu):
    command = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", f"-mcpu={mcpu}", "-filetype=null"]
    done = subprocess.run(command, input=wavec.compile(CYCLE, mcpu).assembly(), text=True, capture_output=True)
    assert done.returncode == 0, done.stderr
