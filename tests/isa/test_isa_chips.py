"""Chips and their opcode tables."""

import re
import subprocess

import pytest

from wavec.errors import UsageError
from wavec.isa.chips import chip_for_elf_flags, find_chip
from wavec.isa.opcode import MATRIX
from wavec.isa.processors import LEVELS, processor_names, processor_rows
from wavec.isa.tables import OpcodeTable


@pytest.mark.parametrize(
    ("mcpu", "features", "message"),
    [
        ("gfx9420", "", "did you mean 'gfx942'"),
        ("gfx900", "+xnak", "did you mean 'xnack'"),
        ("gfx900", "+wavefrontsize32", "has no wavefrontsize32"),
        ("gfx1100", "+wavefrontsize32,+wavefrontsize64", "exclude each other"),
    ],
)
def test_wrong_requests_are_refused(mcpu, features, message):
    with pytest.raises(UsageError, match=message):
        find_chip(mcpu, features)


def test_elf_flags_name_the_chip():
    for mcpu in [*processor_names(), "gfx90a:sramecc+:xnack-"]:
        chip = find_chip(mcpu)
        assert chip_for_elf_flags(chip.elf_flags).target_id == chip.target_id


def test_register_budgets_invert_occupancy():
    for chip in map(find_chip, LEVELS):
        for waves in range(1, chip.max_waves + 1):
            budget = chip.vgprs_for_waves(waves)
            assert chip.waves_for_vgprs(budget) >= waves
            assert budget in (256, 512) or chip.waves_for_vgprs(budget + 1) < waves


@pytest.mark.llvm
def test_we_know_the_processors_of_llc():
    listing = subprocess.run(["llc-22", "-mtriple=amdgcn", "-mcpu=help"], capture_output=True, text=True, check=False)
    theirs = re.findall(r"Select the (\S+) processor", listing.stdout + listing.stderr)
    assert {name for name in theirs if not name.startswith("gfx125")} == set(processor_names())


@pytest.mark.llvm
@pytest.mark.parametrize("mcpu", [row[0] for row in processor_rows()[1:]])
def test_occupancy_agrees_with_llc(mcpu):
    source = "".join(
        f'define amdgpu_kernel void @k{last}() "amdgpu-flat-work-group-size"="1,64" "amdgpu-agpr-alloc"="0" {{\n'
        f'call void asm sideeffect "", "~{{v{last}}}"()\nret void\n}}\n'
        for last in (40, 70, 100, 170)
    )
    command = ["llc-22", "-mtriple=amdgcn-amd-amdhsa", f"-mcpu={mcpu}"]
    text = subprocess.run(command, input=source, capture_output=True, text=True, timeout=60, check=True).stdout
    theirs = [int(waves) for waves in re.findall(r"; Occupancy: (\d+)", text)]
    assert [find_chip(mcpu).waves_for_vgprs(last + 1) for last in (40, 70, 100, 170)] == theirs


@pytest.mark.parametrize("instruction_set", ["gfx600", "gfx942", "gfx1200"])
def test_searching_finds_every_row(instruction_set):
    fresh = OpcodeTable(instruction_set, 2)
    for opcode in find_chip(instruction_set).table.all_opcodes():
        assert fresh.find(opcode.name).number == opcode.number
        assert not opcode.swapped or fresh.find(opcode.swapped).swapped == opcode.name
    assert [fresh.find(name) for name in ("v_add", "", "zzz", "s_add_u32_tied")] == [None] * 4


@pytest.mark.shared
@pytest.mark.parametrize("mcpu", ["gfx700", "gfx942", "gfx1201"])
def test_costs_are_the_scoreboards(mcpu, shared, monkeypatch):
    monkeypatch.syspath_prepend(shared / "tools")
    from cost import issue_slots

    opcodes = [opcode for opcode in find_chip(mcpu).table.all_opcodes() if not opcode.flags & MATRIX]
    assert [opcode.name for opcode in opcodes if opcode.cost != issue_slots(opcode.mnemonic, "0", mcpu)] == []
