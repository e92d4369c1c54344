"""Debug information gives line tables, and changes nothing else."""

import re

import pytest
from support import instructions, llvm_mc, tool

import wavec

SOURCE = """
define amdgpu_kernel void @k(ptr addrspace(1) %out, float %a) !dbg !3 {
  %lane = call i32 @llvm.amdgcn.workitem.id.x(), !dbg !5
    #dbg_value(i32 %lane, !9, !DIExpression(), !5)
  %x = uitofp i32 %lane to float, !dbg !5
  %y = fmul float %x, %a, !dbg !6
  store float %y, ptr addrspace(1) %out, !dbg !8
  ret void, !dbg !8
}
!llvm.dbg.cu = !{!0}
!0 = distinct !DICompileUnit(language: DW_LANG_C, file: !1, emissionKind: LineTablesOnly)
!1 = !DIFile(filename: "main.cl", directory: "/src")
!2 = !DIFile(filename: "/lib/odd\\22;\\0Aname.h", directory: "/src")
!3 = distinct !DISubprogram(name: "k", scope: !1, file: !1, line: 10, unit: !0)
!4 = distinct !DISubprogram(name: "scale", scope: !2, file: !2, line: 290, unit: !0)
!5 = !DILocation(line: 11, column: 3, scope: !3)
!6 = !DILocation(line: 300, column: 70, scope: !4, inlinedAt: !5)
!8 = !DILocation(line: 12, column: 5, scope: !3)
!9 = !DILocalVariable(name: "lane", scope: !3)
"""


def test_the_code_is_the_same_without():
    bare = re.sub(r",? !dbg !\d+|#dbg_value.*", "", SOURCE.partition("!llvm.dbg.cu")[0])
    with_lines, without = (wavec.compile(source, mcpu="gfx942") for source in (SOURCE, bare))
    assert instructions(with_lines) == instructions(without)
    assert re.search(r"\.loc 2 300 70\n(\ts_wait.*\n)?\tv_mul_f32", with_lines.assembly())
    assert ".loc" not in without.assembly()


@pytest.mark.llvm
@pytest.mark.parametrize("triple", ["amdgcn-amd-amdhsa", "amdgcn--"])
def test_the_object_has_the_rows_that_the_assembly_gives(triple):
    program = wavec.compile(SOURCE, mcpu="gfx942", triple=triple)
    assembled = llvm_mc(program.assembly(), "gfx942", triple=triple)
    ours, theirs = (
        re.findall(rb"^0x\w+ +\d+ +\d+ +\d+", tool("llvm-dwarfdump-22", "--debug-line", "-", stdin=code), re.M)
        for code in (program.object(), assembled)
    )
    assert len(ours) > 4
    assert ours[:-1] == theirs[:-1]  # the assembler's last row also takes in the padding


@pytest.mark.llvm
def test_a_disassembler_finds_the_lines_of_a_code_object(tmp_path):
    path = tmp_path / "k.hsaco"
    path.write_bytes(wavec.compile(SOURCE, mcpu="gfx942").code_object())
    assert re.search(rb"/src/main.cl:11\n\tv_cvt_f32_u32", tool("llvm-objdump-22", "-dl", path))
