"""Our objects beside what llvm-mc makes of our assembly, and beside llc's."""

import pytest
from emit_helpers import emit, summary
from support import HSA, llvm_mc, tool

import wavec
from wavec.assembler.assemble import assemble
from wavec.emit.descriptor import read_descriptor
from wavec.emit.loader import load
from wavec.isa.chips import find_chip

MODULE = """
data @table size=12 align=4 constant linkage=private content="\\01\\02\\03"
data @zeros size=4096 align=16 linkage=internal
data @shared size=24 align=8 linkage=weak_odr content="\\FF"
  pointer 8 @table -4
data @fixed size=8 align=8 constant visibility=hidden
  pointer 0 @elsewhere 0
function @helper linkage=internal frame_size=20
  v9 = v_mov_b32 1.0
  s_setpc_b64 s[30:31]
kernel @first inputs=(dispatch_ptr kernarg_segment_ptr workgroup_id_y) kernarg_size=12 lds_size=260 callees=(helper)
  argument n 8 4 by_value
  argument out 0 8 global_buffer address_space=global is_restrict=true
  detail language_version=(2 0)
  detail language="OpenCL C"
bb0:
  s[20:21] = s_getpc_b64
  s20 = s_add_u32 s20, @table("rel32@lo" 4)
  s21 = s_addc_u32 s21, @shared("gotpcrel32@hi" 12)
  s_cbranch_scc1 bb2
bb1:
  vcc_lo = s_mov_b32 0
  s_cbranch_scc0 bb0
bb2:
  s_endpgm
kernel @second visibility=hidden workitem_ids=3 f32_denormals=0 ieee=false required_workgroup_size=(8 4 2)
  s_endpgm
"""
CHIPS = "gfx600 gfx700 gfx802 gfx803 gfx900 gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1100 gfx1151 gfx1201"
TARGETS = [
    *((mcpu, "", HSA, 6) for mcpu in CHIPS.split()),
    ("gfx11-generic", "", HSA, 6),
    ("gfx90a", "-xnack,+sramecc,+tgsplit", HSA, 5),
    ("gfx900", "+xnack", HSA, 4),
    ("gfx1030", "+wavefrontsize64,+cumode", HSA, 4),
    *((mcpu, "", triple, 6) for mcpu in ("gfx906", "gfx1100") for triple in ("amdgcn--", "amdgcn-amd-amdpal")),
    ("gfx803", "", "amdgcn-mesa-mesa3d", 6),
]


@pytest.mark.llvm
@pytest.mark.parametrize(("mcpu", "features", "triple", "version"), TARGETS)
def test_three_ways_to_one_object(mcpu, features, triple, version):
    program = emit(f'chip {mcpu} features="{features}" triple={triple} code_object_version={version}' + MODULE)
    ours = summary(program.object())
    assert summary(llvm_mc(program.assembly(), mcpu, features, triple)) == ours
    assert summary(assemble(program.assembly().encode(), mcpu, features, triple)) == ours


ESCAPED = '"\\'
NAMES = ["v0", "s1", "vcc", "exec_lo", "n", "true", "0", "1e3", "a b", 'q"; .long 7 #', "back\\", "größe", "'", "max"]
NAMES += ["x: [y]", ".end_amdgpu_metadata", "a@b", "// c", "/* c", "😀", "\t\x01"]


@pytest.mark.llvm
def test_names_stay_names():
    def quoted(name):
        return '"' + "".join(f"\\{byte:02x}" for byte in name.encode()) + '"'

    # In .amdhsa_kernel alone, llvm-mc does not undo the escapes of a name.
    functions = [
        f'{"function" if set(name) & set(ESCAPED) else "kernel"} @{text}\n s0 = s_mov_b32 @{text}("rel32@lo" 4)\n'
        for name, text in zip(NAMES, map(quoted, NAMES))
    ]
    arguments = [f" argument {quoted(name)} {4 * index} 4 by_value\n" for index, name in enumerate(NAMES)]
    program = emit("".join(["chip gfx1100\nkernel @k\n", *arguments, " s_endpgm\n", *functions]))
    ours = summary(program.object())
    assert [argument[".name"] for argument in ours["metadata"]["amdhsa.kernels"][0][".args"]] == NAMES
    assert set(NAMES) < set(ours["symbols"])
    assert summary(llvm_mc(program.assembly(), "gfx1100")) == ours
    assert summary(assemble(program.assembly().encode())) == ours


@pytest.mark.parametrize("name", ['"two\\0alines"', '"nul\\00"', '".text"', '".LBB0_end"', '""', "k.kd"])
def test_names_that_cannot_be_written_are_refused(name):
    with pytest.raises(wavec.CompileError, match="symbol"):
        emit(f"chip gfx900\nkernel @k\n s_endpgm\nkernel @{name}\n s_endpgm")


KERNEL = """
@lds = internal addrspace(3) global [70 x i32] poison
define amdgpu_kernel void @k(ptr addrspace(1) noalias %out, i8 %c, <3 x float> %v, ptr addrspace(4) %in, i64 %n) #0
    !reqd_work_group_size !0 {
  %y = call i32 @llvm.amdgcn.workitem.id.y()
  %z = call i32 @llvm.amdgcn.workgroup.id.z()
  %at = getelementptr i32, ptr addrspace(3) @lds, i32 %y
  store volatile i32 %z, ptr addrspace(3) %at
  store i64 %n, ptr addrspace(1) %out
  ret void
}
attributes #0 = { "amdgpu-flat-work-group-size"="64,64" "denormal-fp-math-f32"="preserve-sign,preserve-sign"
  "uniform-work-group-size"="true" "amdgpu-no-implicitarg-ptr" }
!0 = !{i32 16, i32 4, i32 1}
"""
# Register counts, and the inputs that llc enables unless it is told that they are unused.
OURS_TO_CHOOSE = ("gpr_count", "_blocks", "user_sgpr", "entry_offset", "inst_pref", "id_x", "id_y")


@pytest.mark.llvm
@pytest.mark.parametrize(("mcpu", "version"), [("gfx803", 4), ("gfx942", 5), ("gfx1100", 6), ("gfx1201", 6)])
def test_loaders_read_what_they_would_from_llc(mcpu, version):
    def as_a_loader_reads(data):
        image = load(data)
        (kernel,) = image.metadata.pop("amdhsa.kernels")
        at = image.symbols["k.kd"].address
        fields = read_descriptor(bytes(image.memory[at : at + 64]), find_chip(mcpu).generation) | kernel
        kept = {name: value for name, value in fields.items() if not any(part in name for part in OURS_TO_CHOOSE)}
        return image.elf_flags, image.abi_version, image.metadata, kept

    flags = [f"-mtriple={HSA}", f"-mcpu={mcpu}", f"-amdhsa-code-object-version={version}", "-filetype=obj"]
    ours = wavec.compile(KERNEL, mcpu, code_object_version=version).object()
    assert as_a_loader_reads(ours) == as_a_loader_reads(tool("llc-22", *flags, stdin=KERNEL.encode()))


@pytest.mark.llvm
@pytest.mark.parametrize("mcpu", ["gfx700", "gfx90a", "gfx1030", "gfx1201"])
@pytest.mark.parametrize("triple", ["amdgcn--", "amdgcn-amd-amdpal"])
def test_shaders_are_described_as_llc_does(mcpu, triple):
    stages = ("ps", "vs", "gs", "hs", "cs")
    source = "".join(f"define amdgpu_{stage} void @{stage}() {{ ret void }}\n" for stage in stages)
    theirs = summary(tool("llc-22", f"-mtriple={triple}", f"-mcpu={mcpu}", "-filetype=obj", stdin=source.encode()))
    shaders = "".join(f"shader @{stage} convention=amdgpu_{stage} ieee=false\n s_endpgm\n" for stage in stages)
    ours = summary(emit(f"chip {mcpu} triple={triple}\n{shaders}").object())
    assert ours["sections"].get(".AMDGPU.config") == theirs["sections"].get(".AMDGPU.config")
    assert (ours["header"], ours["metadata"]) == (theirs["header"], theirs["metadata"])
