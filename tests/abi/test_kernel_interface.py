"""Descriptors and metadata say what llc's say, and kernels find their arguments where loaders put them."""

import random
import re
import subprocess

import numpy as np
import pytest
from support import by_llc, checked, instructions, kernel

import wavec
from wavec.emulator.executable import load
from wavec.emulator.kernels import find_kernel

OPENCL = """
@dynamic = external addrspace(3) global [0 x i32], align 8
@fixed = addrspace(3) global [5 x i8] poison
define amdgpu_kernel void @k(ptr addrspace(1) noalias writeonly %out, ptr addrspace(4) noalias readonly %table, i8 %c,
    <3 x i16> %v, ptr addrspace(3) align 16 %local, ptr addrspace(4) byref({ i8, double }) align 32 %s,
    ptr addrspace(4) %image, ptr addrspace(4) %sampler, ptr %0) #0 !kernel_arg_type !1 !kernel_arg_base_type !1
    !kernel_arg_access_qual !2 !kernel_arg_type_qual !3 !reqd_work_group_size !4 !work_group_size_hint !4
    !vec_type_hint !5 {
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %x = load i8, ptr addrspace(4) %hidden
  store volatile i8 %x, ptr addrspace(3) @fixed
  store volatile i8 %c, ptr addrspace(3) @dynamic
  ret void
}
attributes #0 = { "amdgpu-flat-work-group-size"="64,64" "uniform-work-group-size"="true"
  "amdgpu-max-num-workgroups"="8,4,2" ATTRIBUTES }
!opencl.ocl.version = !{!0}
!llvm.module.flags = !{!6}
!0 = !{i32 2, i32 0}
!1 = !{!"float*", !"int*", !"char", !"short3", !"int*", !"struct S", !"image2d_t", !"sampler_t", !"void*"}
!2 = !{!"none", !"none", !"none", !"none", !"none", !"none", !"read_only", !"none", !"none"}
!3 = !{!"restrict", !"const restrict", !"", !"", !"volatile", !"", !"", !"", !""}
!4 = !{i32 8, i32 4, i32 2}
!5 = !{<4 x i16> undef, i32 0}
!6 = !{i32 1, !"amdhsa_code_object_version", i32 VERSION}
"""
PRINTF = '!llvm.printf.fmts = !{!7}\n!7 = !{!"1:1:4:%d"}\n'
MODEST = '"amdgpu-no-hostcall-ptr" "amdgpu-no-heap-ptr" "amdgpu-no-default-queue" "amdgpu-no-queue-ptr"'


def notes(code):
    text = subprocess.run(["llvm-readelf-22", "--notes", "-"], input=code, capture_output=True, check=True).stdout
    return [line for line in text.decode().partition("---")[2].splitlines() if "gpr_count" not in line]


@pytest.mark.llvm
@pytest.mark.parametrize("mcpu", ["gfx803", "gfx1100"])
@pytest.mark.parametrize("version", ["400", "500", "600"])
@pytest.mark.parametrize(("attributes", "more"), [("", ""), (MODEST, ""), ("", PRINTF)])
def test_metadata_is_that_of_llc(mcpu, version, attributes, more):
    source = OPENCL.replace("ATTRIBUTES", attributes).replace("VERSION", version) + more
    expected = notes(by_llc(source, mcpu))
    assert len(expected) > 80
    assert notes(wavec.compile(source, mcpu=mcpu).object()) == expected


@pytest.mark.llvm
@pytest.mark.parametrize(
    "parameters",
    ["ptr addrspace(3) %local", 'i32 inreg %n, i32 inreg "amdgpu-hidden-argument" %block_count_x'],
)
def test_hidden_arguments_that_parameters_call_for(parameters):
    source = f"""
define amdgpu_kernel void @k({parameters}) {{
  %hidden = call ptr addrspace(4) @llvm.amdgcn.implicitarg.ptr()
  %x = load volatile i32, ptr addrspace(4) %hidden
  ret void
}}"""
    assert notes(wavec.compile(source, mcpu="gfx942").object()) == notes(by_llc(source, "gfx942"))


@pytest.mark.parametrize("mcpu", ["gfx942", "gfx1100"])
def test_a_hidden_argument_may_be_a_parameter(mcpu):
    source = """
define amdgpu_kernel void @k(ptr addrspace(1) inreg %out, i8 inreg %c, i32 inreg "amdgpu-hidden-argument" %blocks) {
  store i32 %blocks, ptr addrspace(1) %out
  ret void
}"""
    out = np.zeros(1, np.uint32)
    wavec.run(wavec.compile(source, mcpu=mcpu), "k", (5,), (1,), [out, np.int8(9)])
    assert out[0] == 5


ARGUMENTS = """
define amdgpu_kernel void @k(ptr addrspace(1) INREG %out, i8 INREG %a, i16 INREG %b, i32 %unused, i32 %c, i64 %d,
    { i8, <2 x i32> } %e) {
  %group = call i32 @llvm.amdgcn.workgroup.id.y()
  store volatile i32 %group, ptr addrspace(1) %out
  store volatile i8 %a, ptr addrspace(1) %out
  %p = getelementptr i64, ptr addrspace(1) %out, i32 1
  store i16 %b, ptr addrspace(1) %p
  %q = getelementptr i64, ptr addrspace(1) %out, i32 2
  store i32 %c, ptr addrspace(1) %q
  %r = getelementptr i64, ptr addrspace(1) %out, i64 3
  store i64 %d, ptr addrspace(1) %r
  %s = getelementptr i64, ptr addrspace(1) %out, i64 4
  store { i8, <2 x i32> } %e, ptr addrspace(1) %s
  ret void
}
"""


@pytest.mark.parametrize("mcpu", ["gfx700", "gfx90a", "gfx942", "gfx1100", "gfx1201"])
@pytest.mark.parametrize("triple", ["amdgcn-amd-amdhsa", "amdgcn--"])
@pytest.mark.parametrize("inreg", ["", "inreg"])
def test_arguments_arrive(mcpu, triple, inreg):
    program = checked(ARGUMENTS.replace("INREG", inreg), mcpu, block=1, grid=1, trials=1, triple=triple)
    is_preloaded = bool(inreg) and mcpu in ("gfx90a", "gfx942") and "hsa" in triple
    assert ("kernarg_preload_length 3" in program.assembly()) == is_preloaded


def random_kernel(name, choose):
    types = choose.choices(["i32", "i32", "i64", "i64", "<2 x i32>", "<4 x i32>"], k=choose.randint(1, 8))
    uses = [f'call void asm sideeffect "", "s"({type} %a{n})' for n, type in enumerate(types) if choose.random() < 0.7]
    arguments = ", ".join(f"{type} %a{n}" for n, type in enumerate(types))
    return f"define amdgpu_kernel void @{name}({arguments}) {{\n" + "\n".join(uses) + "\nret void\n}\n"


@pytest.mark.llvm
@pytest.mark.parametrize("triple", ["amdgcn-amd-amdhsa", "amdgcn--"])
def test_arguments_take_no_more_instructions_than_with_llc(triple):
    choose = random.Random(1)
    source = "".join(random_kernel(f"k{n}", choose) for n in range(60))
    ours, theirs = (
        [len(re.findall(r"s_load|s_mov", code)) for code in text.split("s_endpgm")]
        for text in (
            wavec.compile(source, mcpu="gfx1030", triple=triple).assembly(),
            by_llc(source, "gfx1030", triple, "asm").decode(),
        )
    )
    assert [n for n in range(60) if ours[n] > theirs[n]] == []
    assert sum(ours) < sum(theirs)


@pytest.mark.llvm
@pytest.mark.parametrize("mcpu", ["gfx1030", "gfx1100", "gfx1101"])
def test_user_sgprs_are_padded_where_llc_pads_them(mcpu):
    declined = ["dispatch-ptr", "queue-ptr", "dispatch-id", "workgroup-id-z", "cluster-id-z", "flat-scratch-init"]
    source = kernel(
        """%a = call i32 @llvm.amdgcn.workgroup.id.x()
  %b = call i32 @llvm.amdgcn.workgroup.id.y()
  %c = add i32 %a, %b
  store i32 %c, ptr addrspace(1) %out
  ret void""",
        " ".join(f'"amdgpu-no-{name}"' for name in declined),
    )
    ours, theirs = (
        find_kernel(load(code, None), "k", True, 0).settings["user_sgpr_count"]
        for code in (checked(source, mcpu, grid=(1, 1)).object(), by_llc(source, mcpu))
    )
    assert (ours == 14) == (theirs == 14) == (mcpu == "gfx1100")


PIXEL = """
define amdgpu_ps float @ps(i32 inreg %s, <2 x float> %a, <2 x float> %b, <2 x float> %c, <3 x float> %d, <2 x float> %e,
    <2 x float> %f, <2 x float> %g, float %h, float %x) "InitialPSInputAddr"="ADDRESS" {
  %r = USE
  ret float %r
}
"""


def pixel_registers(assembly):
    words = [int(word, 0) for word in re.findall(r"\.long\s+(\w+)", assembly)]
    registers = dict(zip(words[::2], words[1::2]))
    return registers[0x286CC], registers[0x286D0]


@pytest.mark.llvm
@pytest.mark.parametrize("address", ["0", "3"])
@pytest.mark.parametrize("use", ["fadd float %x, 1.0", "extractelement <2 x float> %c, i32 1"])
def test_pixel_inputs_are_enabled_as_llc_does(address, use):
    source = PIXEL.replace("ADDRESS", address).replace("USE", use)
    ours = checked(source, "gfx900", triple="amdgcn--").assembly()
    assert pixel_registers(ours) == pixel_registers(by_llc(source, "gfx900", "amdgcn--", "asm").decode())


SHADER_WITH_SCRATCH = """
define amdgpu_cs float @cs(i32 inreg %n, i32 inreg %unused, i32 %x) {
  %array = alloca [4 x i32], addrspace(5)
  %index = and i32 %x, 3
  %place = getelementptr i32, ptr addrspace(5) %array, i32 %index
  store volatile i32 %n, ptr addrspace(5) %place
  %r = load volatile float, ptr addrspace(5) %place
  ret float %r
}
"""


@pytest.mark.parametrize("mcpu", ["gfx700", "gfx900", "gfx1030", "gfx1100"])
def test_a_shader_finds_its_scratch_after_all_its_arguments(mcpu):
    checked(SHADER_WITH_SCRATCH, mcpu, triple="amdgcn--")


def test_pal_shaders_load_the_scratch_resource():
    code = instructions(wavec.compile(SHADER_WITH_SCRATCH, mcpu="gfx900", triple="amdgcn--amdpal", verify=True))
    assert "s_load_dwordx4 s[0:3], s[0:1], 0x10" in code


@pytest.mark.parametrize("mcpu", ["gfx700", "gfx803", "gfx900", "gfx1201"])
@pytest.mark.parametrize("version", [4, 5])
def test_flat_pointers_tell_their_segment(mcpu, version):
    source = "@lds = addrspace(3) global i32 poison\n" + kernel("""
  %odd = trunc i32 %lane to i1
  %global = addrspacecast ptr addrspace(1) %out to ptr
  %p = select i1 %odd, ptr addrspacecast (ptr addrspace(3) @lds to ptr), ptr %global
  %shared = call i1 @llvm.amdgcn.is.shared(ptr %p)
  %private = call i1 @llvm.amdgcn.is.private(ptr %p)
  %size = call i32 @llvm.amdgcn.groupstaticsize()
  %a = select i1 %shared, i32 %size, i32 1
  %r = select i1 %private, i32 9, i32 %a
  store i32 %r, ptr addrspace(1) %out
  ret void""")
    outs = np.zeros(64, np.uint32)
    program = wavec.compile(source, mcpu=mcpu, code_object_version=version, verify=True)
    wavec.run(program, "k", 1, 64, [outs, outs.copy(), np.int32(0)])
    assert outs.tolist() == [1, 4] * 32


@pytest.mark.parametrize("mcpu", ["gfx803", "gfx942", "gfx1100"])
def test_a_trap_fires_only_if_a_lane_reaches_it(mcpu):
    source = kernel("""
  %bad = icmp eq i32 %lane, %n
  br i1 %bad, label %fail, label %done
fail:
  call void @llvm.trap()
  unreachable
done:
  ret void""")
    program, outs = wavec.compile(source, mcpu=mcpu, verify=True), np.zeros(64, np.uint32)
    wavec.run(program, "k", 1, 64, [outs, outs, np.int32(64)])
    with pytest.raises(wavec.KernelFault, match="trap"):
        wavec.run(program, "k", 1, 64, [outs, outs, np.int32(63)])


def test_kernels_without_an_operating_system_read_the_grid_before_their_arguments():
    source = kernel("""
  %groups = call i32 @llvm.r600.read.ngroups.x()
  %size = call i32 @llvm.r600.read.local.size.x()
  %r = add i32 %groups, %size
  store i32 %r, ptr addrspace(1) %out
  ret void""")
    outs = np.zeros(64, np.uint32)
    wavec.run(wavec.compile(source, mcpu="gfx600", triple="amdgcn--"), "k", 3, 64, [outs, outs.copy(), np.int32(0)])
    assert set(outs) == {67}


@pytest.mark.parametrize("mcpu", ["gfx900", "gfx1100"])
@pytest.mark.parametrize(("number", "bits"), [(0, 15), (1, 0), (2, 5), (3, 10), (8, 4), (11, 1), (19, 11)])
def test_rounding_modes_are_numbered_as_llvm_numbers_them(mcpu, number, bits):
    source = kernel("""
  call void @llvm.set.rounding(i32 %n)
  %number = call i32 @llvm.get.rounding()
  %mode = call i32 @llvm.get.fpmode.i32()
  call void @llvm.set.rounding(i32 1)
  %restored = call i32 @llvm.get.rounding()
  %a = insertvalue [3 x i32] poison, i32 %number, 0
  %b = insertvalue [3 x i32] %a, i32 %mode, 1
  %c = insertvalue [3 x i32] %b, i32 %restored, 2
  store [3 x i32] %c, ptr addrspace(1) %outs
  ret void""")
    outs = np.zeros(64, np.uint32)
    wavec.run(wavec.compile(source, mcpu=mcpu, verify=True), "k", 1, 64, [outs, outs.copy(), np.int32(number)])
    assert outs[:3].tolist() == [number, 0x3F0 | bits, 1]


def test_exec_can_be_read_by_name():
    source = kernel("""
  %few = icmp ult i32 %lane, 5
  br i1 %few, label %read, label %done
read:
  %mask = call i32 @llvm.read_register.i32(metadata !0)
  store i32 %mask, ptr addrspace(1) %out
  br label %done
done:
  ret void""")
    outs = np.zeros(64, np.uint32)
    program = wavec.compile(source + '!0 = !{!"exec_lo"}', mcpu="gfx900", verify=True)
    wavec.run(program, "k", 1, 64, [outs, outs.copy(), np.int32(0)])
    assert outs[:6].tolist() == [31] * 5 + [0]


def test_a_function_may_choose_its_wave_size():
    source = kernel("store i32 %x, ptr addrspace(1) %out\nret void", '"target-features"="+wavefrontsize64,+cumode"')
    program = checked(source, "gfx1100")
    assert program.kernels[0].wave_size == 64
    assert ".amdhsa_workgroup_processor_mode 0" in program.assembly()


@pytest.mark.parametrize(
    ("attribute", "message"),
    [
        ('"target-cpu"="gfx1100"', "compiled for gfx90a"),
        ('"target-features"="+xnack"', "contradicts"),
        ('"target-features"="+wavefrontsize32"', "no wavefrontsize32"),
    ],
)
def test_a_function_for_another_target_is_refused(attribute, message):
    with pytest.raises(wavec.CompileError, match=message):
        wavec.compile(kernel("ret void", attribute), mcpu="gfx90a:xnack-")
