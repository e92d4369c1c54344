"""Images, exports, helper lanes and kills."""

import subprocess

import numpy as np
import pytest
from support import instructions

import wavec
from wavec.emulator.functions import call

CHIPS = ["gfx803", "gfx1030", "gfx1201"]
LIVE = 0x80F10246  # some quads are empty, some full, and some have one or two lanes
BASE = 1 << 32
# Each lane's neighbour in its quad, which has a value only if the helpers ran.
NEIGHBOUR = """
  %square = mul i32 %lane, %lane
  %moved = call i32 @llvm.amdgcn.mov.dpp.i32(i32 %square, i32 177, i32 15, i32 15, i1 true)
  %other = call i32 @llvm.amdgcn.wqm.i32(i32 %moved)
"""


def compiled(source, mcpu):
    return wavec.compile(source, mcpu=mcpu, triple="amdgcn--amdpal", verify=True)


def stored_by(body, mcpu):
    """The two words that each lane of a shader leaves at %first and %second, or -1."""
    source = f"""
define amdgpu_cs void @main(ptr addrspace(1) inreg %out, i32 %lane) {{
  %first = getelementptr i32, ptr addrspace(1) %out, i32 %lane
  %second = getelementptr i32, ptr addrspace(1) %first, i32 64
{body}
  ret void
}}"""
    output = np.full((2, 64), -1, np.int32)
    program = compiled(source, mcpu)
    lanes = np.arange(64 if mcpu == "gfx803" else 32)
    call(program, "main", [lanes], [0, BASE >> 32], exec_mask=LIVE, shader=True, memory={BASE: output})
    return output.tolist()


def expected(value, condition=lambda lane: True):
    return [value(lane) if LIVE >> lane & 1 and condition(lane) else -1 for lane in range(64)]


@pytest.mark.parametrize("mcpu", CHIPS)
def test_helpers_compute_but_never_store(mcpu):
    body = f"""store i32 7, ptr addrspace(1) %first
{NEIGHBOUR}
  %low = icmp ult i32 %lane, 21
  br i1 %low, label %some, label %join
some:
  store i32 %other, ptr addrspace(1) %second
  br label %join
join:
  store i32 %lane, ptr addrspace(1) %first"""
    assert stored_by(body, mcpu) == [expected(int), expected(lambda lane: (lane ^ 1) ** 2, lambda lane: lane < 21)]


@pytest.mark.parametrize("mcpu", CHIPS)
def test_a_demoted_lane_still_helps(mcpu):
    body = f"""%odd = trunc i32 %lane to i1
  call void @llvm.amdgcn.wqm.demote(i1 %odd)
  store i32 7, ptr addrspace(1) %first
{NEIGHBOUR}
  store i32 %other, ptr addrspace(1) %second"""
    values = (lambda _: 7, lambda lane: (lane ^ 1) ** 2)
    assert stored_by(body, mcpu) == [expected(value, lambda lane: lane & 1) for value in values]


@pytest.mark.parametrize("mcpu", CHIPS)
@pytest.mark.parametrize("limit", [0, 21])
def test_a_lane_killed_in_a_loop_does_no_more(limit, mcpu):
    body = f"""br label %loop
loop:
  %i = phi i32 [0, %0], [%next, %loop]
  store i32 %i, ptr addrspace(1) %first
  %sum = add i32 %lane, %i
  %stays = icmp ult i32 %sum, {limit}
  call void @llvm.amdgcn.kill(i1 %stays)
  %next = add i32 %i, 1
  %again = icmp ult i32 %next, 13
  br i1 %again, label %loop, label %end
end:
  store i32 1, ptr addrspace(1) %second"""
    last = expected(lambda lane: min(12, max(0, limit - lane)))
    assert stored_by(body, mcpu) == [last, expected(lambda _: 1, lambda lane: lane + 12 < limit)]


def pixel_shader(body):
    return f"""
define amdgpu_ps float @main(<8 x i32> inreg %image, <4 x i32> inreg %sampler, float %s, float %t, i32 %x, half %h) {{
{body}
  ret float %r
}}"""


SAMPLER = "<8 x i32> %image, <4 x i32> %sampler, i1 false"
IMAGES = {
    "sample": (
        f"%v = call <4 x float> @llvm.amdgcn.image.sample.2d(i32 13, float %t, float %s, {SAMPLER}, i32 0, i32 0)\n"
        "%r = extractelement <4 x float> %v, i32 1",
        "dmask:0x4",
    ),
    "sample_c_d_cl_o": (
        "%r = call float @llvm.amdgcn.image.sample.c.d.cl.o.3d(i32 1, i32 %x, "
        + "float %s, float %t, " * 5
        + f"float 1.0, {SAMPLER}, i32 0, i32 0)",
        "dmask:0x1",
    ),
    "gather4_lz": (
        f"%v = call <4 x half> @llvm.amdgcn.image.gather4.lz.2d(i32 2, float %s, float %t, {SAMPLER}, i32 0, i32 0)\n"
        "%e = extractelement <4 x half> %v, i32 3\n%r = fpext half %e to float",
        "d16",
    ),
    "load_mip": (
        "%v = call {float, i32} @llvm.amdgcn.image.load.mip.1d(i32 1, i32 %x, i32 2, <8 x i32> %image, i32 1, i32 0)\n"
        "%r = extractvalue {float, i32} %v, 0",
        "tfe",
    ),
    "atomic_cmpswap": (
        "%v = call i32 @llvm.amdgcn.image.atomic.cmpswap.1d(i32 %x, i32 1, i32 %x, <8 x i32> %image, i32 0, i32 0)\n"
        "%r = bitcast i32 %v to float",
        "dmask:0x3",
    ),
}


@pytest.mark.parametrize("mcpu", CHIPS)
@pytest.mark.parametrize("name", IMAGES)
def test_image_instructions(name, mcpu):
    body, modifier = IMAGES[name]
    code = instructions(compiled(pixel_shader(body), mcpu))
    (access,) = [line.split() for line in code if line.startswith("image_")]
    assert access[0] == "image_" + name and modifier in access
    assert any(line.startswith("s_wqm") for line in code) == (name == "sample")


@pytest.mark.llvm
@pytest.mark.parametrize("mcpu", CHIPS)
def test_llvm_assembles_the_images(mcpu):
    programs = [compiled(pixel_shader(body), mcpu) for body, _ in IMAGES.values()]
    lines = [line for program in programs for line in instructions(program) if line.startswith("image_")]
    subprocess.run(["llvm-mc-22", "-triple=amdgcn", f"-mcpu={mcpu}"], input="\n".join(lines), text=True, check=True)


def test_an_export_leaves_out_disabled_sources():
    body = """%r = call float @llvm.amdgcn.interp.p1(float %s, i32 1, i32 2, i32 0)
  call void @llvm.amdgcn.exp.f32(i32 12, i32 5, float %r, float %s, float %t, float %s, i1 true, i1 false)"""
    code = instructions(compiled(pixel_shader(body), "gfx803"))
    assert code[-2:] == ["v_interp_p1_f32 v0, v0, attr2.y", "exp pos0 v0, off, v1, off done"]


WHOLE_WAVE = """
  %base = load i32, ptr addrspace(1) %out
  %filled = call i32 @llvm.amdgcn.set.inactive.i32(i32 %lane, i32 1000)
  %sum = add i32 %filled, %base
  %moved = call i32 @llvm.amdgcn.mov.dpp.i32(i32 %sum, i32 177, i32 15, i32 15, i1 true)
  %other = call i32 @llvm.amdgcn.strict.wwm.i32(i32 %moved)
  store i32 %other, ptr addrspace(1) %second
"""


@pytest.mark.parametrize("mcpu", CHIPS)
def test_whole_wave_mode_sees_inactive_lanes(mcpu):
    assert stored_by(WHOLE_WAVE, mcpu)[1] == expected(lambda lane: (lane ^ 1 if LIVE >> (lane ^ 1) & 1 else 1000) - 1)


def test_whole_wave_mode_is_refused_where_other_lanes_wait():
    body = f"%odd = trunc i32 %lane to i1\nbr i1 %odd, label %some, label %end\nsome:{WHOLE_WAVE}br label %end\nend:"
    with pytest.raises(wavec.CompileError, match="whole-wave mode"):
        stored_by(body, "gfx1030")
