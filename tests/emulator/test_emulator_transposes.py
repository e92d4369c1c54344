"""Transposing loads, judged by what they are for: a matrix stored by rows arrives by columns."""

import numpy as np
import pytest
from emulator_support import run_body

import wavec


def transposed(intrinsic, words, mcpu, data, offsets, features=""):
    """The bytes that each lane gets, when it loads from its offset into the data."""
    in_lds, type = intrinsic.startswith("ds"), "i32" if words == 1 else f"<{words} x i32>"
    loaded = f"<{2 * words} x i16>" if "tr16" in intrinsic or "b128" in intrinsic else type
    pointer = "ptr addrspace(3)" if in_lds else "ptr addrspace(1)"
    source = f"""
@tile = addrspace(3) global [64 x <2 x i32>] poison, align 16
define amdgpu_kernel void @k(ptr addrspace(1) %out, ptr addrspace(1) %data, ptr addrspace(1) %offsets) {{
  %lane = call i32 @llvm.amdgcn.workitem.id.x()
  %from = getelementptr <2 x i32>, ptr addrspace(1) %data, i32 %lane
  %to = getelementptr <2 x i32>, ptr addrspace(3) @tile, i32 %lane
  %part = load <2 x i32>, ptr addrspace(1) %from
  store <2 x i32> %part, ptr addrspace(3) %to
  fence syncscope("workgroup") acq_rel
  %offset.at = getelementptr i32, ptr addrspace(1) %offsets, i32 %lane
  %offset = load i32, ptr addrspace(1) %offset.at
  %run = getelementptr i8, {pointer} {"@tile" if in_lds else "%data"}, i32 %offset
  %result = call {loaded} @llvm.amdgcn.{intrinsic}({pointer} %run)
  %place = getelementptr {type}, ptr addrspace(1) %out, i32 %lane
  store {loaded} %result, ptr addrspace(1) %place
  ret void
}}"""
    out = np.zeros((len(offsets), 4 * words), np.uint8)
    program = wavec.compile(source, mcpu=mcpu, features=features, verify=True)
    wavec.run(program, "k", 2, len(offsets), [out, data, offsets.astype(np.int32)])
    return out


def elements(data, bits):
    return np.stack([data & 15, data >> 4], axis=-1) if bits == 4 else data.view(f"u{bits // 8}")


DATA = np.random.default_rng(0).integers(0, 256, 512, np.uint8)


@pytest.mark.parametrize("bits", [4, 8, 16])
def test_each_16_lanes_get_the_columns_of_a_tile_in_lds(bits):
    result = transposed(f"ds.read.tr{bits}.b64", 2, "gfx950", DATA, 8 * np.arange(64))
    tiles = elements(DATA, bits).reshape(4, -1, 16)
    assert (elements(result, bits).reshape(4, 16, -1) == tiles.transpose(0, 2, 1)).all()


@pytest.mark.parametrize("lanes", [32, 64])
@pytest.mark.parametrize("bits", [8, 16])
def test_a_matrix_in_memory_arrives_by_columns(bits, lanes):
    lane = np.arange(lanes)
    if bits == 16:
        row, column = lane // 16 * 8 + lane % 8, lane & 8
    else:
        row, column = lane // 8 * 4 + lane % 4, 2 * (lane & 4)
    offsets = np.where(lane < 32, (16 * row + column) * bits // 8, 1 << 30)  # the upper lanes' do not count
    words = 8 * bits // lanes
    result = transposed(f"global.load.tr.b{8 * bits}", words, "gfx1201", DATA, offsets, f"+wavefrontsize{lanes}")
    matrix, first_rows = elements(DATA, bits)[:256].reshape(16, 16), (0, 8, 4, 12)
    wanted = [matrix[first_rows[each // 16] :, each % 16][: 256 // lanes] for each in lane]
    assert (elements(result, bits) == wanted).all()


def test_misaligned_and_partial_transposes_are_faults():
    with pytest.raises(wavec.KernelFault, match=r"not aligned to 8 bytes.*lane 1"):
        transposed("ds.read.tr16.b64", 2, "gfx950", DATA, 4 * np.arange(64))
    with pytest.raises(wavec.KernelFault, match=r"every lane to be active.*lane 40"):
        transposed("ds.read.tr16.b64", 2, "gfx950", DATA, 8 * np.arange(40))


def test_the_unknown_layout_is_refused():
    with pytest.raises(wavec.LaunchError, match=r"ds_read_b96_tr_b6.*which lane"):
        transposed("ds.read.tr6.b96", 3, "gfx950", DATA, np.zeros(64))


@pytest.mark.llvm
def test_a_wave_with_no_active_lane_loads_nothing():
    body = """v_readfirstlane_b32 s8, v0; s_cmp_eq_u32 s8, 0; s_cselect_b32 exec_lo, 0, -1; v_mov_b32 v3, 0
        global_load_tr_b64 v[1:2], v3, s[6:7] offset:4; WAIT; s_mov_b32 exec_lo, -1"""
    columns = [0x01010101, 0, 0, 0, 0x02020202, 0, 0, 0]
    assert run_body(body, "gfx1201", range(64)) == [*range(32), *columns * 4]


@pytest.mark.needs("triton")
@pytest.mark.parametrize("bits", [4, 8, 16])
def test_tritons_products_on_gfx950(bits, tmp_path, monkeypatch):
    import triton
    import triton.language as tl

    from wavec.integrations.triton import install, run, target

    @triton.jit
    def product(c, a, b, WIDTH: tl.constexpr):
        rows = tl.arange(0, 128)
        tile = rows[:, None] * WIDTH + tl.arange(0, WIDTH)[None, :]
        left, right = tl.load(a + tile), tl.load(b + tile)
        if WIDTH == 64:
            total = tl.dot_scaled(left, None, "e2m1", right, None, "e2m1", rhs_k_pack=False)
        else:
            total = tl.dot(left, right)
        tl.store(c + rows[:, None] * 128 + rows[None, :], total)

    monkeypatch.setenv("TRITON_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(triton.knobs.runtime, "add_stages_inspection_hook", None)
    install()
    type, dtype = {4: ("*u8", np.uint8), 8: ("*i8", np.int8), 16: ("*fp16", np.float16)}[bits]
    width = 64 if bits == 4 else 128
    factors = values = np.random.default_rng(0).integers(-128, 128, (2, 128, width)).astype(dtype)
    if bits == 4:
        values = np.outer([1, -1], [0, 0.5, 1, 1.5, 2, 3, 4, 6]).ravel()[elements(factors, 4)].reshape(2, 128, 128)
    signature = {"c": "*fp32", "a": type, "b": type, "WIDTH": "constexpr"}
    aligned = {(index,): [["tt.divisibility", 16]] for index in range(3)}
    source = triton.compiler.ASTSource(product, signature, {"WIDTH": width}, aligned)
    compiled = triton.compile(source, target=target("gfx950"), options={"enable_fp_fusion": False})
    c = np.zeros((128, 128), np.float32)
    assert run(compiled, 1, c, *factors).opcodes[f"ds_read_b64_tr_b{bits}"]
    assert (c == values[0].astype(float) @ values[1]).all()
