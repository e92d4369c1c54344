"""Odd assembly and machine IR, of the kinds that have reached past the readers' checks."""

import pytest

import wavec
from wavec.assembler.assemble import assemble
from wavec.assembler.listing import disassemble
from wavec.cli.main import run_command
from wavec.emit.elf_reader import read_elf


@pytest.mark.needs("yaml")
@pytest.mark.parametrize("entry", ["a: !!timestamp x", "a: !!bool x", "a: !!int ''", 'a: "\\ud800"'])
def test_bad_metadata_is_refused(entry):
    with pytest.raises(wavec.CompileError, match="the metadata"):
        assemble(f".amdgpu_metadata\n{entry}\n.end_amdgpu_metadata".encode(), "gfx900")


def test_an_address_cannot_go_among_zeros():
    with pytest.raises(wavec.CompileError, match="holds only zeros"):
        assemble(b".bss\n.long x", "gfx900")


def test_a_negative_symbol_wraps():
    (symbol,) = read_elf(assemble(b".set x, -1\n.globl x", "gfx900")).symbols
    assert symbol.offset == (1 << 64) - 1


@pytest.mark.parametrize(
    ("mcpu", "words"), [("gfx900", "0xd4020007"), ("gfx950", "0xea8b6d24, 0xff107488, 0x2f3ee5e7")]
)
def test_words_that_are_no_instruction_are_listed_as_data(mcpu, words):
    assert f".long {words[:10]}" in disassemble(assemble(f".long {words}".encode(), mcpu))


@pytest.mark.parametrize(
    ("body", "message"),
    [
        ("", "has no code"),
        ("v0 = v_add_f32 v1, v2 omod=77\ns_endpgm", "omod must be from 0 to 3"),
        ("v0 = v_mov_b32 1 :: v1 = v_mov_b32 2\ns_endpgm", "cannot issue these two together"),
    ],
)
def test_bad_machine_ir_is_an_error_in_the_input(tmp_path, capsys, body, message):
    path = tmp_path / "k.mir"
    path.write_text(f"chip gfx900\nkernel @k\n{body}")
    assert run_command(["compile", str(path)]) == 1
    assert message in capsys.readouterr().err
