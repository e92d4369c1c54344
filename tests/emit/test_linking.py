import random
from itertools import pairwise

import msgpack
import numpy as np
import pytest
from emit_helpers import emit
from support import tool

import wavec
from wavec.emit import elf
from wavec.emit.elf_reader import read_elf
from wavec.emit.loader import load
from wavec.emit.msgpack import pack, unpack

# Follows the GOT to `outer`, which points into `inner`, which points into `value`.
CHASE = """chip gfx900
data @value size=8 align=4 constant linkage=internal content="\\00\\00\\00\\00\\2A"
data @inner size=16 align=8 constant
  pointer 8 @value 4
data @outer size=8 align=8
  pointer 0 @inner 8
data @room size=100000 align=8192
kernel @chase inputs=(kernarg_segment_ptr) kernarg_size=8
  argument out 0 8 global_buffer address_space=global
  s[2:3] = s_getpc_b64
  s2 = s_add_u32 s2, @outer("gotpcrel32@lo" 4)
  s3 = s_addc_u32 s3, @outer("gotpcrel32@hi" 12)
  s[4:5] = s_load_b64 s[2:3], off
  s_waitcnt 0
  s[6:7] = s_load_b64 s[4:5], off
  s_waitcnt 0
  s[8:9] = s_load_b64 s[6:7], off
  s_waitcnt 0
  s10 = s_load_b32 s[8:9], off
  s[12:13] = s_load_b64 s[0:1], off
  s_waitcnt 0
  v0 = v_mov_b32 0
  v1 = v_mov_b32 s10
  global_store_b32 v0, s[12:13], v1
  s_endpgm
"""


def chase(code):
    out = np.zeros(1, np.int32)
    wavec.run(code, "chase", args=[out])
    return out[0]


def exported(code):
    symbols = [symbol for symbol in read_elf(code).symbols if symbol.binding != elf.STB_LOCAL]
    return {(symbol.name, symbol.type, symbol.size, symbol.visibility, symbol.section.name) for symbol in symbols}


def test_linked_and_unlinked_objects_run():
    program = emit(CHASE)
    assert chase(program.object()) == chase(program.code_object()) == 42
    assert load(program.code_object()).symbols["room"].address % 8192 == 0


@pytest.mark.llvm
def test_lld_links_the_object_to_the_same_effect(tmp_path):
    program = emit(CHASE)
    (tmp_path / "k.o").write_bytes(program.object())
    theirs = tool("ld.lld-22", "-shared", tmp_path / "k.o", "-o", "-")
    assert chase(theirs) == 42
    assert exported(theirs) == exported(program.code_object())


@pytest.mark.llvm
def test_llvm_reads_the_code_object_through_its_dynamic_tables():
    code = emit(CHASE).code_object()
    assert b".name:           chase" in tool("llvm-readelf-22", "--all", "-", stdin=code)
    found = tool("llvm-readelf-22", "--hash-symbols", "--dyn-relocations", "-", stdin=code).decode().split()
    assert {"chase", "chase.kd", "inner", "outer", "room", "R_AMDGPU_RELATIVE64", "R_AMDGPU_ABS64"} <= set(found)
    lines = [line.split() for line in tool("llvm-readelf-22", "--segments", "-", stdin=code).decode().splitlines()]
    segments = [[int(word, 16) for word in line[1:6] + line[-1:]] for line in lines if line[:1] == ["LOAD"]]
    assert len(segments) == 3
    assert all((address - offset) % align == 0 for offset, address, *_, align in segments)
    assert all((one[1] + one[4]) // 4096 < other[1] // 4096 for one, other in pairwise(segments))


def test_a_relative_address_of_nothing_cannot_be_linked():
    program = emit('chip gfx900\n s0 = s_mov_b32 @missing("rel32@lo")\n s_endpgm')
    with pytest.raises(wavec.CompileError, match="'missing' is not defined"):
        program.code_object()


@pytest.mark.parametrize("form", ["object", "code_object"])
def test_damage_is_refused_or_harmless(form):
    good = getattr(emit(CHASE.replace("100000 align=8192", "8")), form)()
    generator = random.Random(1)
    refused = 0
    for _ in range(600):
        data = bytearray(good[: generator.choice([len(good)] * 9 + [generator.randrange(1, len(good))])])
        for _ in range(3):
            data[generator.randrange(len(data))] = generator.choice([0, 1, 0x80, 0xFF])
        try:
            load(bytes(data), 1 << 40)
        except wavec.LaunchError:
            refused += 1
    assert 100 < refused < 600


def test_msgpack_agrees_with_the_library():
    edges = [edge + step for edge in (0, 16, 32, 128, 256, 65536) for step in (-1, 0)][1:]
    value = {"numbers": [*edges, -32, 2**32 - 1, 2**63], "flags": [True, False], "é": ["x" * edge for edge in edges]}
    value |= {f"list{edge}": [0] * edge for edge in edges} | {7: dict.fromkeys(range(300), 1)}
    assert pack(value) == msgpack.packb(value)
    value["others"] = [None, -33, -(2**40), 1.5, b"raw"]
    assert unpack(msgpack.packb(value)) == value
