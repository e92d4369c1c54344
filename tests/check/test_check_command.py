"""`wavec check`, `reduce` and `fuzz`, as a user runs them."""

import numpy as np
import pytest
from check_helpers import function, kernel
from support import by_llc

import wavec
from wavec.assembler.assemble import assemble
from wavec.cli.main import run_command
from wavec.reader import read_module
from wavec.verify.generator import random_kernel
from wavec.verify.reduce import reduce_text

ADD = kernel("%r = add i32 %x, 7")
# Wrong for one input in four billion.
NEARLY_ADD = kernel("%s = add i32 %x, 7\n%c = icmp eq i32 %x, -2147483648\n%r = select i1 %c, i32 0, i32 %s")
LLC_IS_WRONG = ("carry_after_wrap", "clamp_of_max_with_abs", "divide_24bit_near_multiple", "masked_product_plus_wide")


def llc(text, mcpu, triple="amdgcn-amd-amdhsa"):
    return by_llc(text, mcpu, triple, flags=("-O3",))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "add.ll").write_text(ADD)
    return tmp_path


def test_exit_statuses(folder, capsys):
    (folder / "wrong.o").write_bytes(wavec.compile(NEARLY_ADD, "gfx942").object())
    (folder / "undefined.ll").write_text(kernel("%r = udiv i32 %x, 0"))
    assert run_command(["check", "add.ll", "--mcpu", "gfx942", "-O0"]) == 0
    assert "k: agrees" in capsys.readouterr().out
    assert run_command(["check", "add.ll", "--mcpu", "gfx942", "--against", "wrong.o"]) == 3
    shown = capsys.readouterr().out
    assert all(part in shown for part in ("lane", "gives   0x80000007", "gives 0x0", "= 0x80000000"))
    assert run_command(["check", "undefined.ll", "--mcpu", "gfx942"]) == 1
    assert "a divisor is zero" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("flags", "status", "message"),
    [
        (["--block", "0"], 2, "positive integers"),
        (["--grid", "100000"], 2, "at most"),
        (["--function", "kk"], 2, "defines no 'kk'"),
        (["--against", "add.ll"], 1, "ELF"),
        (["--against", "missing.o"], 1, "cannot read"),
        (["--arg", "i32[4]"], 2, "takes 2 arguments"),
        (["--arg", "1", "--arg", "2"], 2, "must be an array"),
        (["add.ll"], 2, "one file"),
    ],
)
def test_bad_requests(folder, capsys, flags, status, message):
    assert run_command(["check", "add.ll", "--mcpu", "gfx942", *flags]) == status
    assert message in capsys.readouterr().err


def test_the_users_inputs():
    wrong, out = wavec.compile(NEARLY_ADD, "gfx1100"), np.zeros(4, np.uint32)

    def status(*inputs):
        return wavec.check(ADD, "gfx1100", against=wrong, block=4, args=[out, np.array(inputs, np.uint32)]).exit_status

    assert (status(1, 2, 3, 4), status(1, 2, 1 << 31, 4), status(1, 2, 3)) == (0, 3, 1)
    assert not out.any()


def test_a_stray_store_or_a_wild_access_is_wrong():
    for offset, words in ((1, "no lane writes"), (1 << 20, "outside")):
        stray = kernel(f"%r = add i32 %x, 7\n%p = getelementptr i32, ptr addrspace(1) %in, i32 {offset}\n"
                       "store i32 5, ptr addrspace(1) %p")  # fmt: skip
        report = wavec.check(ADD, "gfx900", against=wavec.compile(stray, "gfx900"), block=1)
        assert report.exit_status == 3
        assert words in str(report)


def test_buffer_sizes_and_loop_bounds_are_worked_out():
    body = """br label %loop
    loop:
      %i = phi i32 [0, %entry], [%next, %loop]
      %sum = phi i32 [0, %entry], [%r, %loop]
      %p = getelementptr [1000 x i32], ptr addrspace(1) %in, i32 %i
      %v = load i32, ptr addrspace(1) %p
      %r = add i32 %sum, %v
      %next = add i32 %i, 1
      %more = icmp ult i32 %next, %x
      br i1 %more, label %loop, label %done
    done:"""
    assert wavec.check(kernel(body), "gfx1201", trials=1)


@pytest.mark.llvm
@pytest.mark.shared
@pytest.mark.parametrize("mcpu", ["gfx942", "gfx1100"])
def test_it_finds_just_the_traps_that_llc_falls_into(shared, mcpu):
    statuses = {
        path.stem: wavec.check(path.read_text(), mcpu, against=llc(path.read_text(), mcpu), block=64).exit_status
        for path in (shared / "suites" / "traps").glob("*.ll")
    }
    assert len(statuses) == 6
    assert statuses == {name: 3 * (name in LLC_IS_WRONG) for name in statuses}


CONVENTIONS = """
define {i8, <3 x half>, i96} @mixed(i8 signext %a, <3 x half> %b, i96 %c, i32 inreg %d, <32 x i32> %e, i16 %f) {
  %last = extractelement <32 x i32> %e, i32 31
  %sum = add i32 %last, %d
  %g = zext i16 %f to i32
  %h = xor i32 %sum, %g
  %wide = zext i32 %h to i96
  %total = add i96 %c, %wide
  %x = insertvalue {i8, <3 x half>, i96} poison, i8 %a, 0
  %y = insertvalue {i8, <3 x half>, i96} %x, <3 x half> %b, 1
  %z = insertvalue {i8, <3 x half>, i96} %y, i96 %total, 2
  ret {i8, <3 x half>, i96} %z
}
define void @stacked(ptr addrspace(5) sret(i64) %out, ptr addrspace(5) byval(i64) %in) {
  %v = load i64, ptr addrspace(5) %in, align 4
  store i64 %v, ptr addrspace(5) %out, align 4
  ret void
}
define amdgpu_ps {i32, float} @shader(i32 inreg %a, float %unused, float %b) {
  %x = insertvalue {i32, float} poison, i32 %a, 0
  %y = insertvalue {i32, float} %x, float %b, 1
  ret {i32, float} %y
}
"""


@pytest.mark.llvm
@pytest.mark.parametrize("mcpu", ["gfx700", "gfx900", "gfx1100"])
def test_functions_and_shaders_are_called_as_llc_expects(mcpu):
    report = wavec.check(CONVENTIONS, mcpu, against=llc(CONVENTIONS, mcpu, "amdgcn--"), trials=2)
    assert [verdict.outcome for verdict in report.verdicts] == ["agrees"] * 3, report
    other = llc(function("%r = fsub float %b, %a"), mcpu)
    assert wavec.check(function("%r = fsub float %a, %b"), mcpu, against=other).exit_status == 3


def test_reduction_keeps_only_what_the_failure_needs():
    text = next(text for text in map(random_kernel, range(200)) if "fmul" in text and text.count(" br ") > 6).encode()
    reduced = reduce_text(text, lambda candidate: b"fmul" in candidate)
    blocks = [block for each in read_module(reduced).functions.values() for block in each.blocks]
    assert b"fmul" in reduced
    assert sum(len(block.values) + len(block.phis) for block in blocks) <= 10


def test_reduce_shrinks_a_refused_file(folder, capsys):
    dot = "%b = call i32 @llvm.amdgcn.udot4(i32 %a, i32 %x, i32 0, i1 0)"
    (folder / "big.ll").write_text(kernel(f"%a = mul i32 %x, %x\n{dot}\n%r = xor i32 %b, %id"))
    assert run_command(["reduce", "big.ll", "--mcpu", "gfx700", "-o", "small.ll"]) == 0
    small = (folder / "small.ll").read_text()
    assert "udot4" in small
    assert " mul " not in small
    assert " xor " not in small
    assert run_command(["reduce", "add.ll", "--mcpu", "gfx700"]) == 1
    assert "nothing to reduce" in capsys.readouterr().err


@pytest.mark.llvm
def test_fuzzing_finds_a_wrong_compiler(folder, capsys):
    compiler = 'sh -c \'sed "s/ = add / = sub /" | llc-22 "$@"\' llc'
    flags = ["--mcpu", "gfx942", "--count", "6", "--compiler", compiler]
    assert run_command(["fuzz", *flags, "--show", "0"]) == 3
    assert "wrong: a value differs" in capsys.readouterr().out


def test_a_missing_wait_on_a_path_that_no_input_takes():
    text = wavec.compile(ADD, "gfx942").assembly()
    untaken = "s_cbranch_execnz .Ldone\ns_load_dword s0, s[0:1], 0\ns_mov_b32 s1, s0\n.Ldone:\ns_endpgm"
    report = wavec.check(ADD, "gfx942", against=assemble(text.replace("s_endpgm", untaken).encode()))
    assert report.exit_status == 3
    assert "on some path of k" in str(report) and "lgkmcnt(0)" in str(report)
