"""What an attribute asks for is done, or refused."""

import numpy as np
import pytest
from support import checked, kernel

import wavec
from wavec.assembler.assemble import assemble
from wavec.emit import elf
from wavec.emit.elf_reader import read_elf


def many_live_values(count, pointer):
    loads = "".join(f"%v{n} = load volatile i32, ptr addrspace(1) {pointer}\n" for n in range(count))
    return loads + "".join(f"store volatile i32 %v{n}, ptr addrspace(1) %out\n" for n in range(count)) + "ret void"


def both_objects(source):
    program = wavec.compile(source, "gfx1100")
    return [read_elf(raw) for raw in (program.object(), assemble(program.assembly().encode()), program.code_object())]


def symbols_of(file):
    return {symbol.name: symbol for symbol in file.symbols}


def test_num_vgpr_bounds_the_vector_registers():
    body = many_live_values(40, "%in")
    assert wavec.compile(kernel(body), "gfx900").kernels[0].vgprs > 40
    assert checked(kernel(body, '"amdgpu-num-vgpr"="24"'), "gfx900").kernels[0].vgprs <= 24


def test_num_sgpr_bounds_the_scalar_registers():
    values = "".join(f'%s{n} = call i32 asm sideeffect "s_mov_b32 $0, {n}", "=s"()\n' for n in range(50))
    body = values + "".join(f'call void asm sideeffect "", "s"(i32 %s{n})\n' for n in range(50)) + "ret void"
    assert wavec.compile(kernel(body), "gfx900").kernels[0].sgprs > 50
    assert wavec.compile(kernel(body, '"amdgpu-num-sgpr"="32"'), "gfx900", verify=True).kernels[0].sgprs <= 32


@pytest.mark.needs("yaml")
def test_variables_go_into_their_sections():
    source = """
    @table = addrspace(4) constant i32 7, section "tables"
    @counter = addrspace(1) global i32 0, section ".data.counters"
    define amdgpu_kernel void @k() {
      %v = load volatile i32, ptr addrspace(4) @table
      store i32 %v, ptr addrspace(1) @counter
      ret void
    }"""
    for file in both_objects(source):
        homes = [symbols_of(file)[name].section for name in ("table", "counter")]
        assert [(home.name, home.flags & elf.SHF_WRITE) for home in homes] == [("tables", 0), (".data.counters", 1)]
    counts = wavec.run(wavec.compile(source, "gfx1100").code_object(), "k")
    assert counts.variables["counter"] == np.int32(7).tobytes()


@pytest.mark.needs("yaml")
def test_aliases_are_exported_and_functions_aligned():
    source = """
    @pair = internal addrspace(1) global [2 x i32] [i32 1, i32 2]
    @second = alias i32, ptr addrspace(1) getelementptr (i32, ptr addrspace(1) @pair, i32 1)
    @other = weak alias void (), ptr @f
    define void @first() { ret void }
    define internal void @f() align 1024 { ret void }"""
    for file in both_objects(source):
        found = symbols_of(file)
        assert (found["second"].offset - found["pair"].offset, found["second"].binding) == (4, elf.STB_GLOBAL)
        assert (found["other"].offset, found["other"].binding) == (1024, elf.STB_WEAK)
        assert found["other"].type == elf.STT_FUNC


def test_another_file_calls_through_an_alias():
    library = "@twice = alias i32 (i32), ptr @f\ndefine internal i32 @f(i32 %x) { %y = shl i32 %x, 1\nret i32 %y }"
    user = kernel("%y = call i32 @twice(i32 %n)\nstore i32 %y, ptr addrspace(1) %out\nret void")
    programs = [wavec.compile(source, "gfx942") for source in (user + "declare i32 @twice(i32)", library)]
    out = np.zeros(64, np.int32)
    wavec.run(programs, "k", 1, 64, [out, out.copy(), np.int32(21)])
    assert (out == 42).all()


@pytest.mark.parametrize(
    ("source", "features", "message"),
    [
        ('@g = addrspace(1) global i8 1, section ".symtab"', "", "cannot go into the section"),
        ('@g = addrspace(1) global i8 1, section "a,\\22x\\0A"', "", "cannot go into the section"),
        ('@g = addrspace(1) global i8 1, section ".bss.g"', "", "cannot hold this variable"),
        ('define void @f() section "boot" { ret void }', "", "cannot go into 'boot'"),
        ('define void @f() "patchable-function-entry"="2" { ret void }', "", "patchable-function-entry"),
        ("define void @f() { ret void }", "+enable-flat-scratch", "enable-flat-scratch"),
        ("define void @f() { ret void }", "+precise-memory", "precise-memory"),
        ("declare void @f()\n@a = alias void (), ptr @f", "", "not defined here"),
        ('!llvm.module.flags = !{!0}\n!0 = !{i32 1, !"amdhsa_code_object_version", i32 300}', "", "version 300"),
    ],
)
def test_what_is_not_done_is_refused(source, features, message):
    with pytest.raises((wavec.CompileError, wavec.UsageError), match=message):
        wavec.compile(source, "gfx900", features=features)
