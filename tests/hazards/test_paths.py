"""The passes, the static check and the monitor of one path agree on random graphs."""

import random
import subprocess
import sys
from pathlib import Path

import pytest
from code_under_test import instructions, parsed

from wavec.backend.finish.dual_issue import pair_instructions
from wavec.backend.finish.hazards import fix_hazards
from wavec.backend.finish.hints import insert_hints
from wavec.backend.finish.waits import insert_waits
from wavec.errors import LaunchError
from wavec.isa.monitor import Monitor
from wavec.isa.opcode import BRANCH
from wavec.verify.static import check_code, check_function

TARGETS = "gfx600 gfx700 gfx803 gfx900 gfx908 gfx90a gfx942 gfx950 gfx1010 gfx1030 gfx1100 gfx1100+ gfx1150 gfx1201"
SHAPES = [
    "V = buffer_load_b32 V, s[8:11], S .offen",
    "buffer_store_b32 V, s[8:11], S, V .offen",
    "V = ds_load_b32 V",
    "buffer_store_b128 off, s[8:11], 0, v[0:3]",
    "ds_store_b32 V, V",
    "S = s_load_b32 s[2:3], off",
    "V = v_add_f32 S, V",
    "V = v_rcp_f32 V",
    "V = v_mul_f32 V, V",
    "S = v_readfirstlane_b32 V",
    "S = s_not_b32 S",
    "{vcc} = v_cmp_eq_u32 V, V",
    "V = v_cndmask_b32 V, V, {vcc}",
    "V = v_div_fmas_f32 V, V, V",
    "{exec} = s_mov_b{bits} {vcc}",
    "{vcc} = s_mov_b{bits} {exec}",
]
BLOCKS = 6


def random_function(target, chance):
    wave32 = target.startswith("gfx1") and not target.endswith("+")
    masks = {"vcc": "vcc_lo", "exec": "exec_lo", "bits": 32} if wave32 else {"vcc": "vcc", "exec": "exec", "bits": 64}
    lines = []
    for block in range(BLOCKS):
        lines.append(f"bb{block}: loop_depth={chance.randrange(2)}")
        for shape in chance.choices(SHAPES, k=chance.randrange(7)):
            lines.append(
                "".join(f"{c.lower()}{chance.randrange(6)}" if c in "VS" else c for c in shape.format(**masks))
            )
        lines.append(f"s_cbranch_{chance.choice(['scc1', 'vccnz'])} bb{chance.randrange(1, BLOCKS + 1)}")
    text = "|".join([*lines, f"bb{BLOCKS}:", "s_endpgm"])
    return parsed(target.rstrip("+"), text, "+wavefrontsize64" if target.endswith("+") else "")


def objects_on_a_random_path(function, chance):
    monitor, index = Monitor(function.chip), 0
    for _ in range(20):
        block, index = function.blocks[index], index + 1
        for instruction in block.instructions:
            if monitor.step(instruction) is not None:
                return True
            if instruction.opcode.flags & BRANCH and chance.random() < 0.5:
                index = instruction.target
        if index > BLOCKS:
            break
    return False


@pytest.mark.parametrize("target", TARGETS.split())
def test_no_path_objects_after_the_passes_and_the_check_sees_what_a_path_sees(target):
    chance, spoiled = random.Random(target), 0
    for _ in range(25):
        function = random_function(target, chance)
        original = set(instructions(function))
        for run_pass in (pair_instructions, insert_waits, fix_hazards):
            run_pass(function)
        added = [(block, each) for block in function.blocks for each in block.instructions if each not in original]
        insert_hints(function)
        assert check_function(function) == []
        assert not any(objects_on_a_random_path(function, chance) for _ in range(5))
        if added:
            block, fix = chance.choice(added)
            block.instructions.remove(fix)
            if any(objects_on_a_random_path(function, chance) for _ in range(5)):
                spoiled += 1
                assert check_function(function)
    assert spoiled > 5


@pytest.mark.parametrize("mcpu", ["gfx900", "gfx1010", "gfx1201"])
def test_the_states_of_a_loop_converge(mcpu):
    body = "v0 = ds_load_b32 v1|global_store_b32 v2, s[0:1], v3|s4 = v_readfirstlane_b32 v3|s_waitcnt 0xfd7f"
    loop, monitor, keys = (
        instructions(parsed(mcpu, body + "|s_endpgm"))[:-1],
        Monitor(parsed(mcpu, "s_endpgm").chip),
        set(),
    )
    monitor.step(instructions(parsed(mcpu, "v9 = global_load_b32 v2, s[0:1]|s_endpgm"))[0])
    for _ in range(200):
        for instruction in loop:
            monitor.step(instruction)
        keys.add(monitor.copy().key())
    assert len(keys) < 70


def test_a_file_that_is_no_code_object_is_refused():
    with pytest.raises(LaunchError, match="not a code object"):
        check_code(b"text")


@pytest.mark.llvm
def test_the_check_finds_a_missing_wait_on_a_path_behind_a_long_branch(tmp_path):
    def objections(wait):
        source = f"""
        .type f,@function
        f: s_load_dword s0, s[4:5], 0
           s_cbranch_scc1 near
           s_getpc_b64 s[2:3]
        pc: s_add_u32 s2, s2, (far - pc) & 0xffffffff
           s_addc_u32 s3, s3, 0
           s_setpc_b64 s[2:3]
        near: s_waitcnt lgkmcnt(0)
        far: {wait}
           v_mov_b32 v0, s0
           s_endpgm
        .size f, . - f
        """
        command = ["llvm-mc-22", "-triple=amdgcn-amd-amdhsa", "-mcpu=gfx900", "-filetype=obj", "-o", tmp_path / "f.o"]
        subprocess.run(command, input=source, text=True, check=True)
        return [objection.consumer.opcode.name for objection in check_code((tmp_path / "f.o").read_bytes())]

    assert (objections("s_nop 0"), objections("s_waitcnt lgkmcnt(0)")) == (["v_mov_b32"], [])


@pytest.mark.llvm
@pytest.mark.shared
@pytest.mark.parametrize("mcpu", ["gfx942", "gfx1100", "gfx1201"])
def test_calibration_against_llc(mcpu, shared):
    kernels = sorted((shared / "suites/tinygrad/optimised" / mcpu).glob("*.ll"))[::6]
    tool = Path(__file__).parents[2] / "tools" / "calibrate.py"
    done = subprocess.run([sys.executable, tool, *kernels, "--mcpu", mcpu], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stdout + done.stderr
