"""What a kernel reserves for callees that are not in its module."""

import re
import subprocess

import pytest
from support import checked, kernel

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


def crowded(count):
    """IR that holds so many words across a call of @f, and leaves their sum in %sum."""
    lines = [f"%v{n} = load volatile i32, ptr addrspace(1) %in" for n in range(count)]
    lines.append("%s0 = call i32 @f(ptr addrspace(1) %in)")
    lines += [f"%m{n} = mul i32 %s{n}, 3\n%s{n + 1} = add i32 %m{n}, %v{n}" for n in range(count)]
    return "\n".join([*lines, f"%sum = add i32 %s{count}, 0"])


@pytest.mark.parametrize(("mcpu", "features"), [("gfx700", ""), ("gfx908", ""), ("gfx1010", "+cumode")])
def test_calls_under_pressure_leave_room_for_the_largest_workgroup(mcpu, features):
    leaf = crowded(70).replace("call i32 @f(ptr addrspace(1) %in)", "load volatile i32, ptr addrspace(1) %in")
    source = kernel(crowded(70).replace("@f", "@g") + "\nstore i32 %sum, ptr addrspace(1) %out\nret void")
    source = source.replace("64,64", "1,1024")
    for name, body in (("f", leaf), ("g", crowded(70))):
        source += f"define i32 @{name}(ptr addrspace(1) %in) noinline {{\n{body}\nret i32 %sum\n}}\n"
    program = checked(source, mcpu, block=(64,), trials=1, features=features)
    assert int(re.search(r"\.vgpr_count: +(\d+)", program.assembly())[1]) <= 64
