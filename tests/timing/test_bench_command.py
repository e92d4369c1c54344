"""`wavec bench` and `wavec run --profile`."""

import json

import pytest
from support import kernel

import wavec
from wavec.bench.rows import Row, ratios
from wavec.cli.main import run_command

SQUARE = kernel("%y = mul i32 %x, %x\nstore i32 %y, ptr addrspace(1) %out\nret void")


def bench(folder, capsys, *flags):
    status = run_command(["bench", str(folder), "--mcpu", "gfx1100", "--json", "-", *flags])
    return status, json.loads(capsys.readouterr().out)


@pytest.mark.llvm
def test_each_file_gets_figures_or_a_reason(tmp_path, capsys):
    (tmp_path / "deep").mkdir()
    (tmp_path / "deep/square.ll").write_text(SQUARE)
    (tmp_path / "idle.ll").write_text(kernel("ret void"))
    (tmp_path / "torn.ll").write_text(SQUARE[:200])
    status, report = bench(tmp_path, capsys)
    square, idle, torn = report["kernels"]
    assert status == 1 and torn["failed"] and torn["note"].startswith("wavec: ")
    assert "cycles" not in idle["wavec"] and idle["wavec"]["instructions"] == 1 and "not run" in idle["note"]
    assert square["wavec"]["executed"] == 2 * square["wavec"]["instructions"]
    assert report["ratios"]["cycles"] == pytest.approx(square["wavec"]["cycles"] / square["llc"]["cycles"])
    status, report = bench(tmp_path, capsys, "--match", "deep", "--static")
    assert status == 0 and list(report["ratios"]) == ["instructions", "slots", "vgprs"]


def test_wrong_code_gets_no_cycles(tmp_path, capsys):
    (tmp_path / "square.ll").write_text(SQUARE)
    (tmp_path / "wrong.o").write_bytes(wavec.compile(SQUARE.replace("mul", "sub"), mcpu="gfx1100").object())
    other = tmp_path / "other"
    other.write_text('#!/bin/sh\ncat "$(dirname "$0")/wrong.o"\n')
    other.chmod(0o755)
    status, report = bench(tmp_path, capsys, "--llc", str(other))
    assert status == 0 and "llc's code is wrong" in report["kernels"][0]["note"] and "cycles" not in report["ratios"]


def test_usage_errors(tmp_path, capsys):
    assert run_command(["bench", str(tmp_path), "--mcpu", "gfx1100"]) == 2
    assert "has no .ll file" in capsys.readouterr().err
    (tmp_path / "square.ll").write_text(SQUARE)
    assert run_command(["bench", str(tmp_path), "--mcpu", "gfx1100", "--llc", str(tmp_path / "absent")]) == 2
    assert "cannot find the command" in capsys.readouterr().err


def test_means_are_geometric_and_leave_out_zeros():
    rows = [Row("", {"slots": ours, "scratch": 0}, {"slots": 8, "scratch": 4}) for ours in (1, 16)]
    assert ratios(rows) == {"slots": pytest.approx(0.5)}


def test_run_prints_a_profile_only_when_asked(tmp_path, capsys):
    (tmp_path / "square.ll").write_text(SQUARE)
    command = ["run", str(tmp_path / "square.ll"), "--mcpu", "gfx1100", "--block", "64", "i32[64]", "i32[64]", "0"]
    assert run_command(command) == 0 and "modelled" not in capsys.readouterr().out
    assert run_command([*command, "--profile"]) == 0
    lines = capsys.readouterr().out.splitlines()
    runs, issue, stall = next(line for line in lines if "vmcnt(0)" in line).split()[:3]
    assert (runs, issue) == ("1", "1") and 490 < float(stall) < 510
    assert lines[-2].endswith("with 16 on a SIMD")
