import json

import pytest
from explained import FLOW, line, long_kernel

import wavec
from wavec.cli.compile import make_options
from wavec.cli.main import run_command
from wavec.explain.facts import gather_facts
from wavec.ir.values import DIVERGENT, SCALAR, UNIFORM_VECTOR


def facts_of(text, mcpu="gfx1100"):
    return gather_facts(text.encode(), "k.ll", lambda: make_options({"mcpu": mcpu}))


@pytest.fixture(scope="module")
def facts():
    return facts_of(FLOW)


def test_levels(facts):
    levels = [facts["values"]["levels"][line(mark)] for mark in ("uniform", "counter", "vector", "join", "after")]
    assert levels == [SCALAR, SCALAR, UNIFORM_VECTOR, DIVERGENT, DIVERGENT]


@pytest.mark.parametrize(
    ("mark", "through", "words"),
    [
        ("compare", ["lane"], "its own number"),
        ("join", ["split", "compare", "lane"], "different paths"),
        ("after", ["exit", "test", "lane"], "leave at different times"),
        ("atomic", [], "its own answer"),
    ],
)
def test_reasons_lead_to_an_origin(facts, mark, through, words):
    step, chain = facts["values"]["why"][line(mark)], {}
    while step >= 0:
        number, chain[number], step = facts["values"]["steps"][step]
    marks = [FLOW.split("\n")[number - 1].partition("; ")[2] for number in chain]
    assert list(filter(None, marks)) == [mark, *through]
    assert words in " ".join(chain.values())


def test_the_assembly_is_the_compilers_with_its_source_lines(facts):
    assert [row[0] for row in facts["assembly"]] == wavec.compile(FLOW, "gfx1100").assembly().replace("\t", "  ").split(
        "\n"
    )
    for mark, mnemonic in [("uniform", "s_mul_i32"), ("fused", "v_lshl_add_u32"), ("atomic", "global_atomic_swap")]:
        assert any(mnemonic in text and line(mark) in lines for text, *lines in facts["assembly"])


def test_calls_assembly_and_the_stack_are_printed_after_each_pass():
    text = """
declare void @elsewhere(ptr addrspace(5))
define void @f() {
  %slot = alloca i32, addrspace(5)
  call void asm sideeffect "s_nop 3", ""()
  call void @elsewhere(ptr addrspace(5) %slot)
  ret void
}"""
    facts = facts_of(text)
    (legal,) = [each["text"] for each in facts["passes"] if each["name"] == "legalise"]
    assert "frame #0" in legal and "p_call" in legal
    assert ["  s_nop 3", 5] in facts["assembly"]


def test_pressure_follows_the_live_words():
    (function,) = facts_of(long_kernel(0, live=100), "gfx942")["functions"]
    assert 100 <= max(function["pressure"]["VGPRs"]) <= function["vgprs"]
    assert function["pressure"]["VGPRs"][-1] == 0


def workgroups_of(size):
    return f'"amdgpu-flat-work-group-size"="{size},{size}"'


@pytest.mark.parametrize(
    ("text", "occupancy", "limiter"),
    [
        (long_kernel(0), 8, "wave slots"),
        (long_kernel(0, live=100), 4, "VGPRs"),
        (long_kernel(0, attributes=workgroups_of(768)), 6, "workgroup size"),
        (
            "@lds = addrspace(3) global [8192 x i32] poison\n"
            + long_kernel(0, 1, workgroups_of(256), "store volatile i32 1, ptr addrspace(3) @lds"),
            2,
            "LDS",
        ),
    ],
    ids=range(4),
)
def test_statistics_name_what_limits_occupancy(tmp_path, capsys, text, occupancy, limiter):
    (tmp_path / "k.ll").write_text(text)
    command = ["compile", str(tmp_path / "k.ll"), "-mcpu=gfx942"]
    assert run_command([*command, "--stats=json"]) == run_command([*command, "--stats"]) == 0
    as_json, _, row = capsys.readouterr().err.splitlines()
    (kernel,) = json.loads(as_json)["kernels"]
    assert (kernel["occupancy"], kernel["limited_by"]) == (occupancy, limiter)
    assert row.split()[8:] == [str(occupancy), *limiter.split(), "long"]


def test_remarks_leave_out_the_routine(tmp_path, capsys):
    (tmp_path / "k.ll").write_text(FLOW)

    def remarks(flag, mark):
        assert run_command(["compile", str(tmp_path / "k.ll"), "-mcpu=gfx1100", flag]) == 0
        lines = capsys.readouterr().err.splitlines()
        assert len(lines) == len(set(lines))
        return " ".join(text for text in lines if f"k.ll:{line(mark)}:3: remark: " in text)

    assert "applied lshl-add [add(shl(x, y), z) -> v_lshl_add_u32(x, y, z)]" in remarks("--remarks", "fused")
    assert "needs contract" in remarks("--remarks", "unfused")
    assert remarks("--remarks", "plain") == ""
    assert "v_xor_b32" in remarks("--remarks=all", "plain")


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("bad.ll -mcpu=gfx942", 1, "bad.ll:1:"),
        ("none.ll -mcpu=gfx942", 1, "cannot read none.ll"),
        ("-mcpu=gfx942", 2, "one file"),
        ("bad.ll -mcpu=gfx94", 2, "gfx94"),
        ("bad.ll -mcpu=gfx942 --stats", 2, "does not take -stats"),
    ],
)
def test_a_failure_writes_no_page(tmp_path, monkeypatch, capsys, arguments, status, message):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bad.ll").write_text("define void @f() { ret i32 %x }")
    assert run_command(["explain", *arguments.split()]) == status
    assert message in capsys.readouterr().err
    assert not list(tmp_path.glob("*.html"))
