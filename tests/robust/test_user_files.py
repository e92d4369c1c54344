"""Files and commands as users give them: each gets the result of the clean form, or an error that names the cause."""

from pathlib import Path

import numpy as np
import pytest

import wavec
from wavec.cli.main import run_command

AXPY = (Path(__file__).parents[2] / "examples/axpy.ll").read_bytes()
SAVED_AS = {
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "cr": lambda text: text.replace(b"\n", b"\r"),
    "byte-order mark": lambda text: b"\xef\xbb\xbf" + text,
    "no last newline": bytes.rstrip,
    "bytes in a comment": lambda text: b'; \xff\x00\x1b"caf\xe9\n' + text,
}


@pytest.fixture
def folder(tmp_path, monkeypatch):
    place = tmp_path / "mes données"
    place.mkdir()
    monkeypatch.chdir(place)
    program = wavec.compile(AXPY, "gfx1100")
    files = {
        "k.ll": AXPY,
        "k.s": program.assembly().encode(),
        "k.o": program.object(),
        "k.c": b"#include <a.h>\nint x;",
    }
    for name, content in files.items():
        Path(name).write_bytes(content)
    return place


@pytest.mark.needs("yaml")
@pytest.mark.parametrize("form", SAVED_AS)
@pytest.mark.parametrize("command", ["compile k.ll -mcpu=gfx1100 -filetype=obj", "as k.s"])
def test_saved_forms_give_the_same_object(folder, command, form):
    verb, name, *flags = command.split()
    assert run_command([verb, name, *flags, "-o", "clean.o"]) == 0
    Path(name).write_bytes(SAVED_AS[form](Path(name).read_bytes()))
    assert run_command([verb, str(folder / name), *flags, "-o", "saved.o"]) == 0
    assert Path("saved.o").read_bytes() == Path("clean.o").read_bytes()


@pytest.mark.parametrize(
    ("command", "status", "message"),
    [
        ("compile k.c -o out", 1, "C, C++ or OpenCL source"),
        ("compile k.ll -mcpu=GFX1100 -o out", 2, "did you mean 'gfx1100'"),
        ("compile k.ll -mtriple=amdgcn-amd-amdhas -o out", 2, "amdhsa, amdpal, mesa3d"),
        ("compile k.ll -mtriple=amdgcn-amdhsa -o out", 2, "amdhsa, amdpal, mesa3d"),
        ("compile k.ll -frame-pointer=all -o out", 2, "takes none"),
        ("as k.ll -mcpu=gfx900 -o out", 1, "this file is LLVM IR, not assembly"),
        ("as k.o -o out", 1, "this file is an ELF object, not assembly"),
        ("as k.s -triple=x86_64-pc-linux -o out", 2, "not for 'x86_64-pc-linux'"),
        ("run k.ll -mcpu=gfx900 f32[4] f32[4] 2 4", 1, "argument 2 is of type float"),
        ("run k.ll -mcpu=gfx900 f32[4] f32[4] 2.0 4.5", 1, "argument 3 is of type i32"),
        ("run k.o -mcpu=gfx900 f32[4] f32[4] 2.0 4", 2, "already compiled, for gfx1100"),
        ("run k.o damaged.npy f32[4] 2.0 4", 1, "not an array"),
    ],
)
def test_refusals_name_the_cause_and_keep_the_output(folder, capsys, command, status, message):
    Path("out").write_text("earlier")
    np.save("damaged.npy", np.zeros(4))
    Path("damaged.npy").write_bytes(Path("damaged.npy").read_bytes().replace(b"}", b"("))
    assert run_command(command.split()) == status
    assert message in capsys.readouterr().err
    assert Path("out").read_text() == "earlier"


def test_a_fault_outside_the_passes_is_reported_as_ours(folder, capsys, monkeypatch):
    monkeypatch.setattr("wavec.cli.disassemble.disassemble", lambda *_: [].pop())
    assert run_command(["disasm", "k.o"]) == 70
    assert "internal compiler error in `wavec disasm`: IndexError" in capsys.readouterr().err


@pytest.mark.needs("yaml")
@pytest.mark.parametrize(
    "name",
    ['a"; s_endpgm', "</script><b>", "x: y #z", "*/ /* //", ".end_amdgpu_metadata", "vcc", "né\\", "a,b@c", "1x"],
)
def test_names_stay_names_in_assembly_and_metadata(folder, name):
    spelt = '"' + "".join(f"\\{byte:02x}" for byte in name.encode()) + '"'
    Path("k.ll").write_text(
        f"define amdgpu_kernel void @{spelt}(ptr %{spelt}) {{ store i8 7, ptr %{spelt}\nret void }}"
    )
    assert run_command(["compile", "k.ll", "-mcpu=gfx1100"]) == run_command(["as", "k.s"]) == 0
    out = np.zeros(1, np.uint8)
    wavec.run(Path("k.o").read_bytes(), name, args=[out])
    assert out[0] == 7
    with pytest.raises(wavec.LaunchError) as caught:
        wavec.run(Path("k.o").read_bytes(), name, args=[1])
    assert f"argument 0 ({name})" in str(caught.value)
