import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import wavec
from wavec.cli.main import run_command

AXPY = (Path(__file__).parents[2] / "examples/axpy.ll").read_text()
BROKEN = AXPY.replace("%first, %item", "%first, %nothing")


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder that holds k.ll and bad.ll; gives the status, the output and the errors."""
    folder = tmp_path / "dossier à tester"
    folder.mkdir()
    monkeypatch.chdir(folder)
    Path("k.ll").write_text(AXPY)
    Path("bad.ll").write_text(BROKEN)
    return lambda line: (run_command(line.split()), *capsys.readouterr())


def test_llc_works_as_a_filter_whatever_the_hash_seed():
    llc = Path(sys.executable).with_name("wavec-llc")
    flags = ["-mtriple=amdgcn-amd-amdhsa", "-mcpu=gfx1100", "-O3", "-filetype=obj", "-o", "-", "-"]
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    done = subprocess.run([llc, *flags], input=AXPY.encode(), capture_output=True, check=True, env=environment)
    assert done.stdout == wavec.compile(AXPY, "gfx1100", 3).object()


def test_flags_in_llcs_spellings(command):
    flags = "--mcpu gfx1100 -march=amdgcn -mattr=+cumode -mattr +wavefrontsize64 -O=1 -verify-machineinstrs"
    flags += " -relocation-model=pic -amdhsa-code-object-version=5 -denormal-fp-math-f32=preserve-sign -global-isel=0"
    assert command(f"compile k.ll {flags}") == (0, "", "")
    options = {
        "features": "+cumode,+wavefrontsize64",
        "code_object_version": 5,
        "denormal_fp_math_f32": "preserve-sign",
    }
    assert Path("k.s").read_text() == wavec.compile(AXPY, "gfx1100", 1, **options).assembly()
    assert ".amdhsa_float_denorm_mode_32 0" in Path("k.s").read_text()


@pytest.mark.parametrize(
    ("line", "status", "message"),
    [
        ("compil k.ll", 2, "did you mean 'compile'"),
        ("compile k.ll -mcpu=gxf942", 2, "did you mean 'gfx942'"),
        ("compile k.ll -filetyp=obj", 2, "did you mean '-filetype'"),
        ("compile k.ll -filetype=exe", 2, "-filetype takes asm, obj, hsaco, null"),
        ("compile k.ll -march=r600", 2, "takes amdgcn"),
        ("compile k.ll -O7", 2, "-O takes"),
        ("compile k.ll -o", 2, "needs a value"),
        ("compile k.ll -stop-after=nothing", 2, "nothing"),
        ("compile k.ll bad.ll -o k.s", 2, "folder"),
        ("compile k.ll k.ll", 2, "of its own"),
        ("compile missing.ll", 1, "cannot read missing.ll"),
        ("compile k.ll -mcpu=gfx942 -o no/k.s", 1, "cannot write no/k.s"),
        ("compile k.ll -mcpu=gfx942 -enable-unsafe-fp-math", 0, "warning"),
        ("as k.ll -mcpu=gfx942", 1, "k.ll:2:1: error"),
        ("disasm k.ll", 1, "not a code object"),
        ("run k.ll -mcpu=gfx942 1", 1, "takes 4 arguments"),
        ("run k.ll -mcpu=gfx942 f32[4] f32[4] 1.0 5000000000", 1, "does not fit in uint32"),
        ("run k.ll -mcpu=gfx942 f32[4] f32[4] 1.0 four", 2, "'four' is none of"),
        ("run k.ll -mcpu=gfx942 f32[4] f32[4] 1.0 8 --block 8", 1, "axpy"),
    ],
)
def test_statuses_and_messages(command, line, status, message):
    result, _, errors = command(line)
    assert result == status
    assert message in errors


def test_an_error_has_a_caret_and_spares_the_output(command):
    Path("bad.s").write_text("old")
    status, _, errors = command("compile bad.ll -mcpu=gfx942")
    message, line, caret = errors.splitlines()
    assert (status, message.split(":")[:2]) == (1, ["bad.ll", "7"])
    assert line[caret.index("^") :].startswith("%nothing")
    assert Path("bad.s").read_text() == "old"
    assert sorted(os.listdir()) == ["bad.ll", "bad.s", "k.ll"]


def test_an_output_keeps_its_link_and_mode(command):
    Path("real.s").touch(0o600)
    Path("k.s").symlink_to("real.s")
    assert command("compile k.ll -mcpu=gfx942")[0] == 0
    assert "axpy" in Path("real.s").read_text()
    assert Path("real.s").stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize("jobs", ["-j1", "-j 2"])
def test_several_files(command, jobs):
    os.mkdir("out")
    status, _, errors = command(f"compile bad.ll k.ll -mcpu=gfx942 -filetype=hsaco -o out {jobs}")
    assert (status, errors[:9], os.listdir("out")) == (1, "bad.ll:7:", ["k.hsaco"])


def test_stopping_and_going_on_pass_by_pass_gives_the_same_code(command):
    times = command("compile k.ll -mcpu=gfx1100 --time-passes")[2]
    passes = [line.split()[-1] for line in times.splitlines()]
    assert command("compile k.ll -mcpu=gfx1100 --stop-after=select -o step.mir")[0] == 0
    for name in passes[passes.index("select") + 1 : passes.index("encode")]:
        assert command(f"compile step.mir --run-pass={name} -o step.mir") == (0, "", "")
    assert command("compile step.mir -o -")[1] == Path("k.s").read_text()


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("kernel @k kernarg_size=-1\n s_endpgm", "kernarg_size must be from 0"),
        ("kernel @k inputs=(luck)\n s_endpgm", "unknown input 'luck'"),
        ("%v0 = v_mov_b32 0\n s_endpgm", "only allocated code"),
        ("v0 = p_copy v1\n s_endpgm", "p_copy cannot be emitted"),
        ("data @d size=4\n pointer 0 @d 0", "outside 'd'"),
    ],
)
def test_machine_ir_that_makes_no_sense_is_an_error_in_the_input(command, text, message):
    Path("k.mir").write_text(text)
    status, _, errors = command("compile k.mir -mcpu=gfx942")
    assert status == 1
    assert message in errors


def test_reports(command):
    errors = command("compile k.ll -mcpu=gfx942 --print-after-all --remarks --stats -filetype=null")[2]
    assert all(part in errors for part in ("define amdgpu_kernel", "kernel @axpy", "remark: applied", "occupancy"))
    (kernel,) = json.loads(command("compile k.ll -mcpu=gfx942 --stats=json")[2])["kernels"]
    assert (kernel["name"], kernel["occupancy"]) == ("axpy", 8)


def test_compile_assemble_list_and_run(command):
    np.save("x.npy", np.arange(100, dtype=np.float32))
    np.save("y.npy", np.ones(100, dtype=np.float32))
    assert command("compile k.ll -mcpu=gfx1100")[0] == command("as k.s -filetype=hsaco")[0] == 0
    assert "global_store_b32" in command("disasm k.hsaco")[1]
    assert command("run k.hsaco --grid 2 --block 64 y.npy x.npy -2.5 100")[0] == 0
    np.testing.assert_array_equal(np.load("y.npy"), 1 - 2.5 * np.arange(100))
    assert "[0. 2. 4. 0.]" in command("run k.ll -mcpu=gfx942 --block 64 f32[4] x.npy f32:2 i32:3")[1]


def test_help_and_version(command):
    assert command("--version")[1].startswith(f"wavec {wavec.__version__} (")
    assert "disasm" in command("--help")[1]
    assert "-filetype" in command("compile --help")[1]
    assert "gfx1201" in command("compile -mcpu=help")[1]
