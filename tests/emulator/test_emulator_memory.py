"""Memory instructions, by the meaning that the manuals give them."""

import numpy as np
import pytest
from emulator_support import run_body

from wavec.emulator.atomics import apply_in_order, find_operation
from wavec.errors import LaunchError

llvm = pytest.mark.llvm
VALUES = [0x80FF0100 + 0x01010101 * i & 0xFFFFFFFF for i in range(8)]
BYTES = np.array(VALUES, np.uint32).tobytes()


def resource(records, flags, stride=0):
    return f"s_mov_b32 s8, s6; s_or_b32 s9, s7, {stride << 16}; s_mov_b32 s10, {records}; s_mov_b32 s11, {flags};"


def from_bytes(offset, size, signed=False):
    return int.from_bytes(BYTES[offset : offset + size], "little", signed=signed) & 0xFFFFFFFF


@llvm
@pytest.mark.parametrize(
    ("load", "expected"),
    [
        ("global_load_b32 v1, v0, s[6:7] offset:1", lambda i: from_bytes(i + 1, 4)),
        ("global_load_i8 v1, v0, s[6:7]", lambda i: from_bytes(i, 1, True)),
        ("global_load_i16 v1, v0, s[6:7]", lambda i: from_bytes(i, 2, True)),
        ("global_load_b96 v[0:2], v0, s[6:7]", lambda i: from_bytes(i + 4, 4)),
        ("global_load_d16_hi_u8 v1, v0, s[6:7]", lambda i: BYTES[i] << 16 | VALUES[i] & 0xFFFF),
        ("global_load_d16_i8 v1, v0, s[6:7]", lambda i: from_bytes(i, 1, True) & 0xFFFF | VALUES[i] & 0xFFFF0000),
        ("global_load_addtid_b32 v1, s[6:7]", lambda i: VALUES[i]),
        (
            "ds_store_2addr_b32 v7, v0, v1 offset1:8; ds_load_b32 v1, v7 offset:16",
            lambda i: i + 4 if i < 4 else VALUES[i - 4],
        ),
        ("ds_store_b16_d16_hi v7, v1; ds_load_u16 v1, v7", lambda i: VALUES[i] >> 16),
        ("scratch_store_b32 off, v1, off offset:4; scratch_load_u8 v1, off, off offset:7", lambda i: VALUES[i] >> 24),
        ("v_mov_b32 v2, 0; ds_store_b32 v2, v2; ds_add_rtn_u32 v1, v2, v0", lambda i: sum(range(i))),
        ("v_mov_b32 v2, 0; ds_store_b32 v2, v2; s_mov_b32 m0, 0; ds_append v3; ds_load_b32 v1, v2", lambda i: 8),
        (
            "ds_store_b32 v7, v0; v_mov_b32 v2, 3; ds_cmpstore_b32 v7, v1, v2; ds_load_b32 v1, v7",
            lambda i: VALUES[i] if i == 3 else i,
        ),
    ],
)
def test_loads(load, expected):
    assert run_body(f"{load}; WAIT", "gfx1100", VALUES) == list(map(expected, range(8)))


@llvm
@pytest.mark.parametrize(("mcpu", "flags"), [("gfx900", 0x27000), ("gfx1030", 0x31014000), ("gfx1201", 0x31014000)])
def test_raw_buffer_checks_each_word(mcpu, flags):
    body = resource(20, flags) + "s_mov_b32 s12, 0; buffer_load_dwordx2 v[2:3], v7, s[8:11], s12 offen; WAIT;"
    assert run_body(body + "v_mov_b32 v1, v2", mcpu, VALUES) == [*VALUES[:5], 0, 0, 0]
    assert run_body(body + "v_mov_b32 v1, v3", mcpu, VALUES) == [*VALUES[1:5], 0, 0, 0, 0]


@llvm
def test_buffer_store_past_the_records_is_dropped():
    body = resource(8, 0x27000) + "buffer_store_dword v0, v7, s[8:11], 0 offen; global_load_dword v1, v7, s[6:7]; WAIT"
    assert run_body(body, "gfx900", VALUES) == [0, 1, *VALUES[2:]]


@llvm
def test_structured_and_scalar_buffers():
    body = resource(3, 0x27000, stride=8) + "buffer_load_dword v1, v0, s[8:11], 0 idxen offset:4; WAIT"
    assert run_body(body, "gfx900", VALUES) == [*VALUES[1:6:2], 0, 0, 0, 0, 0]
    body = (
        resource(8, 0x27000)
        + "s_buffer_load_dwordx2 s[12:13], s[8:11], 4; WAIT; v_mov_b32 v1, s12; v_add_u32 v1, s13, v1"
    )
    assert run_body(body, "gfx900", VALUES) == [VALUES[1]] * 8


@llvm
@pytest.mark.parametrize("mcpu", ["gfx1030", "gfx1100"])
def test_typed_buffer_converts(mcpu):
    load = "tbuffer_load_format_xy v[0:1], v7, s[8:11], 0 format:[BUF_FMT_8_8_8_8_UNORM] offen; WAIT"
    expected = (np.frombuffer(BYTES, np.uint8)[1::4] / 255).astype(np.float32).view(np.uint32)
    assert run_body(resource(32, 0x31014000) + load, mcpu, VALUES) == expected.tolist()
    store = "tbuffer_store_format_x v0, v7, s[8:11], 0 format:[BUF_FMT_16_UINT] offen; global_load_dword v1, v7, s[6:7]"
    expected = [value & 0xFFFF0000 | lane for lane, value in enumerate(VALUES)]
    assert run_body(resource(32, 0x31014000) + store + "; WAIT", mcpu, VALUES) == expected


def typed(mcpu, data, number, code):
    """Runs the code, in which ACCESS stands for a lane's word of the input in this format."""
    names = f"BUF_FMT_{data}_{number}" if len(mcpu) == 7 else f"BUF_DATA_FORMAT_{data},BUF_NUM_FORMAT_{number}"
    access = f"v7, s[8:11], s12 format:[{names}] offen; WAIT"
    return resource(256, 0x31014000) + "s_mov_b32 s12, 0;" + code.replace("ACCESS", access)


def float_bits(*values):
    return np.array(values, np.float32).view(np.uint32).tolist()


@llvm
@pytest.mark.parametrize("mcpu", ["gfx900", "gfx1030", "gfx1201"])
@pytest.mark.parametrize(
    ("data", "number", "word", "components"),
    [
        ("2_10_10_10", "UINT", 2 << 30 | 1023 << 20 | 5 << 10 | 513, [513, 5, 1023, 2]),
        ("10_10_10_2", "SINT", 511 << 22 | 512 << 12 | 1023 << 2 | 2, [2**32 - 2, 2**32 - 1, 2**32 - 512, 511]),
        ("2_10_10_10", "UNORM", 1 << 30 | 1023 << 20 | 341, float_bits(1 / 3, 0, 1, 1 / 3)),
        ("10_10_10_2", "SNORM", 511 << 22 | 513 << 12 | 73 << 2 | 3, float_bits(-1, 1 / 7, -1, 1)),
        ("10_11_11", "FLOAT", 0x1F0 << 22 | 0x7C0 << 11 | 1, float_bits(2.0**-20, np.inf, 1.5, 1)),
        ("11_11_10", "FLOAT", 0x7BF << 21 | 0x3C1 << 10 | 1, float_bits(2.0**-19, 1 + 1 / 64, 65024, 1)),
    ],
)
def test_components_of_unlike_widths(mcpu, data, number, word, components):
    load = "tbuffer_load_format_xyzw v[2:5], ACCESS;"
    for index, component in enumerate(components):
        assert run_body(typed(mcpu, data, number, f"{load} v_mov_b32 v1, v{2 + index}"), mcpu, [word]) == [component]
    wipe, fetch = "global_store_dword v7, v0, s[6:7];", "global_load_dword v1, v7, s[6:7]; WAIT"
    there_and_back = f"{load} {wipe} tbuffer_store_format_xyzw v[2:5], ACCESS; {fetch}"
    assert run_body(typed(mcpu, data, number, there_and_back), mcpu, [word]) == [word]


@llvm
def test_a_store_keeps_each_component_within_its_bits():
    def stored(data, number, values, count="xyzw v[2:5]"):
        code = f"""v_mov_b32 v2, 0; v_mov_b32 v3, v1; v_mov_b32 v4, 0; v_mov_b32 v5, 0
            tbuffer_store_format_{count}, ACCESS; global_load_dword v1, v7, s[6:7]; WAIT"""
        return run_body(typed("gfx1100", data, number, code), "gfx1100", values)

    assert stored("2_10_10_10", "SINT", [600, -600, -1]) == [511 << 10, 512 << 10, 1023 << 10]
    values = float_bits(1.99, -2, 1e9, np.inf, np.nan, 3 * 2.0**-21)
    assert stored("10_11_11", "FLOAT", values) == [code << 11 for code in (0x3FF, 0, 0x7BF, 0x7C0, 0x7FF, 1)]
    with pytest.raises(LaunchError, match="only some of the components"):
        stored("2_10_10_10", "UINT", [0], "xy v[2:3]")


@llvm
def test_a_float_that_is_loaded_as_a_half_is_truncated():
    body = typed("gfx1100", "32", "FLOAT", "tbuffer_load_d16_format_x v1, ACCESS; v_and_b32 v1, 0xffff, v1")
    assert run_body(body, "gfx1100", float_bits(1.9999, -1e9)) == [0x3FFF, 0xFBFF]


@llvm
def test_direct_load_fills_whole_quads():
    body = """ds_store_b32 v7, v1; WAIT; s_mov_b32 m0, 0x50004; s_mov_b32 exec_lo, 0x20
        lds_direct_load v1; WAIT; s_mov_b32 exec_lo, 0xff"""
    assert run_body(body, "gfx1100", [0, 0x18000, 2, 3, 4, 5, 6, 7]) == [0, 0x18000, 2, 3, *[0xFFFF8000] * 4]


def test_an_ordered_add_waits_for_its_turn():
    memory, data = np.array([10 << 32 | 1], np.uint64), np.array([7 << 32 | 2, 5 << 32 | 1, 7 << 32 | 2], np.uint64)
    found = apply_in_order(find_operation("ordered_add", "b64")[0], memory, np.zeros(3, int), [data])
    assert [*found, *memory] == [10 << 32 | 1, 10 << 32 | 1, 15 << 32 | 2, 22 << 32 | 3]


@llvm
def test_load_to_lds():
    body = """s_mov_b32 m0, 64; s_nop 0; global_load_lds_dword v7, s[6:7]; WAIT
        v_xor_b32 v2, 4, v7; ds_read_b32 v1, v2 offset:64"""
    assert run_body(body + "; WAIT", "gfx942", VALUES) == [VALUES[lane ^ 1] for lane in range(8)]


@llvm
def test_compare_and_store_has_its_operands_the_other_way_round_before_gfx11():
    body = "ds_write_b32 v7, v0; v_mov_b32 v2, 3; ds_cmpst_b32 v7, v2, v1; ds_read_b32 v1, v7; WAIT"
    assert run_body(body, "gfx900", VALUES) == [0, 1, 2, VALUES[3], 4, 5, 6, 7]


ONE_AT_A_TIME = {
    "add": lambda old, data: (old + data) % 2**32,
    "sub": lambda old, data: (old - data) % 2**32,
    "max": max,
    "swap": lambda old, data: data,
    "inc": lambda old, data: 0 if old >= data else old + 1,
    "dec": lambda old, data: data if old == 0 or old > data else old - 1,
    "cmpswap": lambda old, data, expected: data if old == expected else old,
}


@pytest.mark.parametrize("addresses", [1, 3, 200])
@pytest.mark.parametrize("name", ONE_AT_A_TIME)
def test_atomics_equal_one_lane_at_a_time(name, addresses):
    rng = np.random.default_rng(addresses)
    memory, indices = rng.integers(0, 6, addresses, np.uint32), rng.integers(0, addresses, 300)
    operands = list(rng.integers(0, 6, (2 if name == "cmpswap" else 1, 300), np.uint32))
    expected, found = memory.tolist(), []
    for index, *data in zip(indices, *(operand.tolist() for operand in operands)):
        found.append(expected[index])
        expected[index] = ONE_AT_A_TIME[name](expected[index], *data)
    assert apply_in_order(find_operation(name, "u32")[0], memory, indices, operands).tolist() == found
    assert memory.tolist() == expected
