"""Where the hardware judges an address by its base alone, the base must be as good as the whole address."""

import numpy as np
import pytest
from support import checked, instructions, kernel

import wavec

# Each reads word 0 of the array, which starts its aperture. %p points at word `start`, and %i is `index`.
WALKS = {
    "backwards": (1, 0, "%r = getelementptr inbounds i32, ptr %p, i64 -1"),
    "constant first": (
        0,
        -16,
        "%q = getelementptr inbounds i32, ptr %p, i64 16\n%r = getelementptr inbounds i32, ptr %q, i32 %i",
    ),
    "constant in the index": (0, -3, "%j = add nsw i32 %i, 3\n%r = getelementptr inbounds i32, ptr %p, i32 %j"),
    "from outside": (-2, 0, "%r = getelementptr i32, ptr %p, i64 2"),
}


@pytest.mark.parametrize("mcpu", ["gfx900", "gfx942", "gfx1030", "gfx1100", "gfx1201"])
@pytest.mark.parametrize("walk", WALKS)
def test_a_flat_access_to_the_start_of_lds(mcpu, walk):
    start, index, steps = WALKS[walk]
    source = f"""
@array = internal addrspace(3) global [32 x i32] poison
define i32 @read(ptr %p, i32 %i) noinline {{
  {steps}
  %v = load i32, ptr %r
  ret i32 %v
}}
define amdgpu_kernel void @k(ptr addrspace(1) %out) {{
  store i32 77, ptr addrspace(3) @array
  %p = getelementptr i32, ptr addrspacecast (ptr addrspace(3) @array to ptr), i64 {start}
  %v = call i32 @read(ptr %p, i32 {index})
  store i32 %v, ptr addrspace(1) %out
  ret void
}}"""
    out = np.zeros(1, np.uint32)
    wavec.run(wavec.compile(source, mcpu, verify=True), "k", 1, 1, [out])
    assert out[0] == 77


def test_a_flat_access_within_its_object_keeps_the_offset():
    source = """
define i32 @f(ptr %p) {
  %q = getelementptr inbounds i32, ptr %p, i64 5
  %v = load i32, ptr %q
  ret i32 %v
}"""
    assert instructions(wavec.compile(source, "gfx900")) == ["flat_load_dword v0, v[0:1] offset:20"]


@pytest.mark.parametrize(("mcpu", "space"), [("gfx600", 3), ("gfx803", 5), ("gfx942", 5), ("gfx1100", 5)])
def test_a_step_back_leaves_no_negative_base(mcpu, space):
    source = f"""
define i32 @f(i32 %i) {{
  %j = and i32 %i, 252
  %p = inttoptr i32 %j to ptr addrspace({space})
  %q = getelementptr inbounds i32, ptr addrspace({space}) %p, i32 -1
  %v = load i32, ptr addrspace({space}) %q
  ret i32 %v
}}"""
    code = instructions(wavec.compile(source, mcpu, verify=True))
    assert "offset" not in code[-1]
    assert any("-4" in line for line in code)


@pytest.mark.parametrize("mcpu", ["gfx600", "gfx803", "gfx942", "gfx1201"])
@pytest.mark.parametrize("index", ["and i32 %x, 63", "sub i32 62, %lane"])
def test_where_an_lds_variable_lies_goes_in_the_offset(mcpu, index):
    local = "ptr addrspace(3)"
    variables, body = "", f"%i = {index}\n%sum0 = add i32 %n, 1\n"
    for n in range(3):
        variables += f"@t{n} = internal addrspace(3) global [65 x i32] poison\n"
        body += f"%w{n} = getelementptr i32, {local} @t{n}, i32 %lane\nstore i32 %x, {local} %w{n}\n"
        body += f"store i32 {n}, {local} getelementptr (i32, {local} @t{n}, i32 64)\n"
    body += 'fence syncscope("workgroup") release\ncall void @llvm.amdgcn.s.barrier()\n'
    body += 'fence syncscope("workgroup") acquire\n'
    for n in range(3):
        body += f"%r{n} = getelementptr i32, {local} getelementptr (i32, {local} @t{n}, i32 1), i32 %i\n"
        body += f"%v{n} = load i32, {local} %r{n}\n%sum{n + 1} = mul i32 %sum{n}, %v{n}\n"
    program = checked(variables + kernel(body + "store i32 %sum3, ptr addrspace(1) %out\nret void"), mcpu)
    if mcpu != "gfx600":
        loads = [
            line.split(", ")[1].split()[0] for line in instructions(program) if line.startswith(("ds_read", "ds_load"))
        ]
        assert len(set(loads)) == 1


def test_the_range_of_a_loaded_index_keeps_the_offset_in_one_word():
    source = kernel("""
  %index = load i32, ptr addrspace(1) %out, !range !0
  %wide = zext i32 %index to i64
  %at = getelementptr i32, ptr addrspace(1) %ins, i64 %wide
  %y = load i32, ptr addrspace(1) %at
  store i32 %y, ptr addrspace(1) %out
  ret void""")
    for limit, is_narrow in ((1 << 30, True), (1 << 31, False)):
        program = checked(source + f"!0 = !{{i32 0, i32 {limit}}}", "gfx1100", trials=8)
        assert (", off" not in program.assembly()) == is_narrow
