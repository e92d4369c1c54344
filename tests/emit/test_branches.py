import numpy as np
import pytest
from emit_helpers import emit, summary
from support import llvm_mc

import wavec
from wavec.emit.layout import Layout
from wavec.mir.parser import parse_machine_module
from wavec.program import Program

# Skips the long block on even trips, and counts what it adds on the odd ones.
LOOP = """
kernel @k inputs=(kernarg_segment_ptr) kernarg_size=8
  argument out 0 8 global_buffer address_space=global
bb0:
  s[2:3] = s_load_b64 s[0:1], off
  s4 = s_mov_b32 3
  s5 = s_mov_b32 0
bb1:
  s_bitcmp0_b32 s4, 0
  s_cbranch_scc1 bb3
bb2:
  s5 = s_add_u32 s5, 1000
bb3:
  s4 = s_sub_u32 s4, 1
  s_cmp_lg_u32 s4, 0
  s_cbranch_scc1 bb1
bb4:
  s_waitcnt 0
  v0 = v_mov_b32 0
  v1 = v_mov_b32 s5
  global_store_b32 v0, s[2:3], v1
  s_endpgm
"""


def loop_of(mcpu, additions):
    module = parse_machine_module(f"chip {mcpu}{LOOP}")
    module.functions[0].blocks[2].instructions *= additions
    return Program(Layout(module))


def test_branches_over_twice_their_range_arrive():
    out = np.zeros(1, np.uint32)
    wavec.run(loop_of("gfx900", 33000), "k", args=[out], strict=False)
    assert out[0] == 2 * 33000 * 1000


@pytest.mark.llvm
def test_islands_assemble():
    program = loop_of("gfx1010", 16400)
    assert "s_waitcnt_vscnt" in program.assembly()
    assert summary(llvm_mc(program.assembly(), "gfx1010")) == summary(program.object())


@pytest.mark.llvm
def test_the_faulty_offset_of_gfx1010_is_avoided():
    program = emit("chip gfx1010\n s_cbranch_scc0 bb1\n" + " s0 = s_mov_b32 0\n" * 0x3F + "bb1:\n s_endpgm")
    ours = summary(program.object())
    assert ours["sections"][".text"][-1][0] == 0x40
    assert summary(llvm_mc(program.assembly(), "gfx1010")) == ours


@pytest.mark.llvm
def test_preloaded_arguments_are_also_loaded_for_old_firmware():
    program = emit("chip gfx942\nkernel @k inputs=(kernarg_segment_ptr) preloaded_words=2 kernarg_size=8\n s_endpgm")
    assert "s_load_dwordx2 s[2:3], s[0:1], 0x0" in program.assembly()
    ours = summary(program.object())
    assert ours["sections"][".text"][-1][256:260] == bytes.fromhex("000081bf")
    assert summary(llvm_mc(program.assembly(), "gfx942")) == ours
