import gc
import pickle
import subprocess
import sys
from concurrent.futures import Future, ProcessPoolExecutor, ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from llvmlite import binding

import wavec
from wavec import api

EXAMPLES = Path(__file__).parents[2] / "examples"
AXPY = (EXAMPLES / "axpy.ll").read_text()
BROKEN = AXPY.replace("%first, %item", "%first, %nothing")


def computes_axpy(program):
    x, y = np.arange(100, dtype=np.float32), np.ones(100, dtype=np.float32)
    wavec.run(program, "axpy", grid=(2,), block=(64,), args=[y, x, np.float32(3), np.int32(100)])
    return (y == 3 * x + 1).all()


@pytest.mark.parametrize("mcpu", ["gfx942", "gfx1100"])
def test_every_form_runs(mcpu):
    program = wavec.compile(AXPY.encode(), mcpu=mcpu, opt_level=3, verify=True)
    assert all(map(computes_axpy, [program, program.object(), program.code_object()]))
    assert "axpy:" in program.assembly()


def test_kernels_are_described():
    (kernel,) = wavec.compile(AXPY, mcpu="gfx1100").kernels
    assert [(each.name, each.offset, each.size) for each in kernel.arguments[:4]] == [
        ("y", 0, 8),
        ("x", 8, 8),
        ("a", 16, 4),
        ("n", 20, 4),
    ]
    assert (kernel.name, kernel.lds, kernel.scratch, kernel.occupancy, kernel.wave_size) == ("axpy", 0, 0, 16, 32)
    assert 0 < kernel.vgprs < 16


def test_the_chip_can_come_from_the_source():
    assert wavec.compile(AXPY.replace("i32 %n) {", 'i32 %n) "target-cpu"="gfx942" {')).mcpu == "gfx942"


def test_bitcode_and_libraries():
    def bitcode(text):
        return binding.parse_assembly(text).as_bitcode()

    assert wavec.compile(bitcode(AXPY), "gfx942").object() == wavec.compile(AXPY, "gfx942").object()
    library = "define float @fused(float %a, float %b, float %c) {\n %d = fmul float %a, %b\n"
    library += " %e = fadd float %d, %c\n ret float %e\n}\ndefine void @unused() {\n ret void\n}"
    program = wavec.compile(AXPY.replace("llvm.fma.f32", "fused"), "gfx942", libraries=[bitcode(library)])
    assert computes_axpy(program)
    assert "unused" not in program.assembly()
    with pytest.raises(wavec.Error, match="cannot read or link"):
        wavec.compile(bitcode(AXPY)[:40], "gfx942")


def test_programs_and_errors_pickle():
    program = wavec.compile(AXPY, mcpu="gfx942")
    copy = pickle.loads(pickle.dumps(program))
    assert (copy.assembly(), copy.code_object(), copy.kernels) == (
        program.assembly(),
        program.code_object(),
        program.kernels,
    )
    with pytest.raises(wavec.CompileError, match=r"^k\.ll:7:\d+: error: ") as caught:
        wavec.compile(BROKEN, mcpu="gfx942", file_name="k.ll")
    assert str(pickle.loads(pickle.dumps(caught.value))) == str(caught.value)


@pytest.mark.parametrize(
    "options",
    [
        {"mcpu": "gfx9999"},
        {"opt_level": 4},
        {"triple": "x86_64-linux-gnu"},
        {"features": "+nothing"},
        {"code_object_version": 3},
        {"denormal_fp_math": "flush"},
        {"fp_contract": "maybe"},
        {"source": Path("k.ll")},
    ],
)
def test_wrong_usage(options):
    with pytest.raises(wavec.UsageError):
        wavec.compile(**{"source": AXPY, "mcpu": "gfx942"} | options)


@pytest.mark.parametrize("enabled", [True, False])
def test_our_faults_name_the_pass_and_leave_the_collector_as_it_was(monkeypatch, enabled):
    def fail(text, options):
        options.running_pass = "select"
        raise KeyError(gc.isenabled())

    monkeypatch.setattr(api, "compile_module", fail)
    (gc.enable if enabled else gc.disable)()
    try:
        with pytest.raises(wavec.InternalError, match="internal compiler error in pass 'select': KeyError: False"):
            wavec.compile(AXPY, mcpu="gfx942")
        assert gc.isenabled() == enabled
    finally:
        gc.enable()


def test_threads_agree():
    chips = ["gfx942", "gfx1100", "gfx1201"] * 6
    with ThreadPoolExecutor(6) as pool:
        objects = list(pool.map(lambda mcpu: wavec.compile(AXPY, mcpu).object(), chips))
    assert objects == [wavec.compile(AXPY, mcpu).object() for mcpu in chips[:3]] * 6
    assert gc.isenabled()


@pytest.mark.parametrize("make_executor", [None, ThreadPoolExecutor, ProcessPoolExecutor])
def test_one_bad_kernel_does_not_lose_the_others(make_executor):
    executor, seen = make_executor and make_executor(2), []
    good, bad, other = wavec.compile_many(
        [AXPY, BROKEN, AXPY], mcpu="gfx1100", executor=executor, jobs=2, progress=lambda *state: seen.append(state)
    )
    if executor:
        executor.shutdown()
    assert computes_axpy(good) and good.object() == other.object()
    assert isinstance(bad, wavec.CompileError) and bad.line == 7
    assert seen == [(1, 3), (2, 3), (3, 3)]


@pytest.mark.skipif(sys.platform != "linux", reason="only forked workers leave the script alone")
def test_a_script_needs_no_main_guard_to_compile_many(tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        f"import wavec\nprint([p.mcpu for p in wavec.compile_many([{AXPY!r}] * 2, mcpu='gfx900', jobs=2)])"
    )
    assert subprocess.check_output([sys.executable, script], text=True) == "['gfx900', 'gfx900']\n"


def test_a_lost_worker_is_an_error_in_its_place():
    class Losing:
        def submit(self, *_):
            future = Future()
            future.set_exception(ConnectionError("gone"))
            return future

    (result,) = wavec.compile_many([AXPY], executor=Losing())
    assert isinstance(result, wavec.InternalError) and "gone" in str(result)


def test_compiling_imports_nothing_slow():
    script = "import sys, wavec; wavec.compile(sys.stdin.read(), 'gfx942').object(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", script], input=AXPY, capture_output=True, text=True, check=True)
    assert not {"numpy", "z3", "argparse", "dataclasses", "json", "wavec.emit.assembly"} & set(modules.stdout.split())
