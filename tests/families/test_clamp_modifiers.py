"""Clamp, output modifiers and signs, from IR and on machine IR alone."""

import re

import pytest
from float_cases import FLUSH, chosen, function
from support import GENERATIONS, checked, instructions

from wavec.backend.peephole.fold_clamp import fold_clamp
from wavec.cli.main import run_command
from wavec.mir.parser import parse_machine_function
from wavec.mir.printer import print_machine_function

CLAMP = "%m = call @maxnum(T %x, T zeroinitializer); %r = call @minnum(T %m, T {})"
SUM = "%x = fadd T %a, %b; "
SHADER_MODE = FLUSH + ' "amdgpu-ieee"="false"'


def code(mcpu, type, body, attributes="", params=None):
    return instructions(checked(function(type, body, attributes, params), mcpu, trials=1))


def clamp(type):
    return CLAMP.format(f"splat ({type.split()[-1][:-1]} 1.0)" if "<" in type else "1.0")


@pytest.mark.parametrize("mcpu", GENERATIONS)
@pytest.mark.parametrize("attributes", ["", FLUSH])
@pytest.mark.parametrize("type", ["half", "float", "double", "<2 x half>", "<2 x float>"])
def test_clamp_folds_into_its_producer(mcpu, attributes, type):
    lines = code(mcpu, type, SUM + clamp(type), attributes)
    producer = "v_cvt_f32_f16" if "half" in type and mcpu in ("gfx600", "gfx700") else "_add_"
    assert any(producer in line and "clamp" in line for line in lines)
    assert not any("_max" in line or "_min" in line for line in lines)


@pytest.mark.parametrize("body", [CLAMP.format("1.0"), "%r = call @amdgcn.fmed3(T 1.0, T %x, T 0.0)"])
def test_clamp_alone_needs_the_nan_mode(body):
    assert code("gfx900", "float", body, params="T %x") == ["v_max_f32_e64 v0, v0, v0 clamp"]
    assert "clamp" not in str(code("gfx900", "float", body, '"amdgpu-dx10-clamp"="false"', "T %x"))
    number = "%x = fadd nnan T %a, %b; " + body
    assert code("gfx900", "float", number, '"amdgpu-dx10-clamp"="false"') == ["v_add_f32_e64 v0, v0, v1 clamp"]


@pytest.mark.parametrize("mcpu", ["gfx600", "gfx700"])
def test_half_clamp_lands_on_the_extension(mcpu):
    [line] = [
        line
        for line in code(
            mcpu, "half", "%x = load T, ptr addrspace(1) %p; " + clamp("half"), params="ptr addrspace(1) %p"
        )
        if "clamp" in line
    ]
    assert line.startswith("v_cvt_f32_f16")


def test_upper_limit_first_needs_nnan():
    body = SUM + "%m = call {0} @minnum(T %x, T 1.0); %r = call {0} @maxnum(T %m, T 0.0)"
    assert chosen("gfx900", "float", body.format("nnan")) == ["v_add_f32"]
    assert "clamp" not in str(code("gfx900", "float", body.format("")))


def test_another_user_keeps_the_clamp_apart_but_a_debug_use_does_not():
    shared = SUM + clamp("float").replace("%r", "%k") + "; %r = fmul T %k, %x"
    assert chosen("gfx900", "float", shared) == ["v_add_f32", "v_max_f32", "v_mul_f32"]
    watched = (
        SUM + "call void @llvm.dbg.value (metadata T %x, metadata !{}, metadata !DIExpression()); " + clamp("float")
    )
    assert code("gfx900", "float", watched) == code("gfx900", "float", SUM + clamp("float"))


def machine_text(producer, user):
    return f"""chip gfx900
function @f
  {{%v0}}@v0, {{%v1}}@v1, {{%s2 %s3}}@s30 = p_entry
  %v4 = {producer}
  %v5 = {user}
  p_return {{%v5}}@v0, {{%s2 %s3}}@s30
"""


@pytest.mark.parametrize(
    ("producer", "user", "folds"),
    [
        ("v_add_f32 %v0, %v1", "v_max_f32 %v4, %v4 clamp", True),
        ("v_add_f32 %v0, %v1 omod=1", "v_max_f32 %v4, %v4 clamp", True),
        ("v_add_f32 %v0, %v1", "v_max_f32 %v4, %v4", False),
        ("v_add_f32 %v0, %v1", "v_max_f32 %v4, %v1 clamp", False),
        ("v_add_f32 %v0, %v1", "v_max_f32 %v4, %v4 clamp neg=1", False),
        ("v_add_f32 %v0, %v1", "v_max_f32 %v4, %v4 clamp abs=2", False),
        ("v_add_f32 %v0, %v1", "v_max_f32 %v4, %v4 clamp omod=1", False),
        ("v_add_f32 10.0, %v1", "v_max_f32 %v4, %v4 clamp", False),
        ("v_add_nc_u32 %v0, %v1", "v_max_f32 %v4, %v4 clamp", False),
        ("v_add_f16 %v0, %v1", "v_max_f32 %v4, %v4 clamp", False),
        ("v_add_f16 %v0, %v1", "v_pk_max_f16 %v4, %v4 clamp op_sel_hi=3", False),
    ],
)
def test_the_pass_alone(producer, user, folds):
    machine = parse_machine_function(machine_text(producer, user))
    before = print_machine_function(machine)
    fold_clamp(machine)
    if folds:
        _, merged, _ = machine.blocks[0].instructions
        assert (merged.opcode.name, merged.clamp, merged.omod) == ("v_add_f32", True, "omod" in producer)
    else:
        assert print_machine_function(machine) == before


def test_the_pass_from_the_command_line(tmp_path):
    source, result = tmp_path / "in.mir", tmp_path / "out.mir"
    source.write_text(machine_text("v_add_f32 %v0, %v1", "v_max_f32 %v4, %v4 clamp"))
    assert run_command(["compile", str(source), "--run-pass=fold-clamp", "-o", str(result)]) == 0
    assert "v_add_f32 %v0, %v1 clamp" in result.read_text()


@pytest.mark.parametrize("type", ["half", "float", "double"])
@pytest.mark.parametrize(("factor", "modifier"), [("2.0", "mul:2"), ("-4.0", "mul:4"), ("0.5", "div:2")])
def test_output_modifiers(type, factor, modifier):
    body = SUM + f"%r = fmul nsz T %x, {factor}"
    [line] = code("gfx900", type, body, SHADER_MODE)
    assert line.endswith(modifier)
    for text, attributes in ((body, FLUSH), (body, '"amdgpu-ieee"="false"'), (body.replace("nsz", ""), SHADER_MODE)):
        assert len(code("gfx900", type, text, attributes)) == 2


def test_clamp_comes_after_an_output_modifier():
    [line] = code("gfx1030", "float", "%s = fadd T %a, %b; %x = fmul nsz T %s, 0.5; " + clamp("float"), SHADER_MODE)
    assert line.endswith("clamp div:2")
    scaled = SUM + clamp("float").replace("%r", "%k") + "; %r = fmul nsz T %k, 0.5"
    assert len(code("gfx1030", "float", scaled, SHADER_MODE)) == 2


@pytest.mark.parametrize("sign", ["fneg T %x", "call @fabs(T %x)"])
def test_signs_move_into_producers(sign):
    assert chosen("gfx900", "float", f"%x = fmul T %a, %b; %r = {sign}") == ["v_mul_f32"]
    assert chosen("gfx900", "half", f"%x = fptrunc float %a to T; %r = {sign}", params="float %a") == ["v_cvt_f16_f32"]
    choice = f"%t = fcmp olt T %c, %d; %x = select i1 %t, T %a, T %b; %r = {sign}"
    assert chosen("gfx900", "float", choice) == ["v_cmp_lt_f32", "v_cndmask_b32"]


def test_a_negated_sum_needs_nsz():
    assert chosen("gfx900", "float", "%x = fadd nsz T %a, %b; %r = fneg T %x") == ["v_add_f32"]
    assert chosen("gfx900", "float", SUM + "%r = fneg T %x") == ["v_add_f32", "v_xor_b32"]


def test_three_sources():
    assert chosen("gfx900", "float", SUM + "%m = call @maxnum(T %x, T 2.0); %r = call @minnum(T %m, T 4.0)") == [
        "v_add_f32",
        "v_med3_f32",
    ]
    assert chosen("gfx900", "float", "%m = call nnan @minnum(T %a, T %b); %r = call nnan @minnum(T %m, T %c)") == [
        "v_min3_f32"
    ]


@pytest.mark.parametrize("mcpu", ["gfx700", "gfx900", "gfx950", "gfx1201"])
@pytest.mark.parametrize("type", ["half", "float", "double", "<3 x half>"])
def test_every_kind_of_minimum(mcpu, type):
    assert code(
        mcpu, type, "%x = call @minimum(T %a, T %b); %y = call @maximumnum(T %x, T %c); %r = call @maxnum(T %y, T %d)"
    )


def test_select_of_a_comparison():
    body = "%t = fcmp {} olt T %a, %b; %r = select {} i1 %t, T %b, T %a"
    assert chosen("gfx900", "float", body.format("nnan", "nsz")) == ["v_max_f32"]
    for flags in (("nnan", ""), ("", "nnan nsz")):
        assert chosen("gfx900", "float", body.format(*flags)) == ["v_cmp_lt_f32", "v_cndmask_b32"]


@pytest.mark.parametrize(("start", "quieting"), [("0.0", 0), ("%b", 1)])
def test_a_running_maximum_is_known_to_be_quiet(start, quieting):
    body = f"""br label %loop; loop:; %i = phi i32 [0, %0], [%j, %loop]; %m = phi T [{start}, %0], [%r, %loop]
      %x = uitofp i32 %i to T; %y = fadd T %x, %a; %r = call @maxnum(T %m, T %y); %j = add i32 %i, 1
      %t = icmp ult i32 %j, %n; br i1 %t, label %loop, label %end; end:"""
    lines = code("gfx900", "float", body.replace("%n", "301"))
    assert sum(line.startswith("v_mul_f32") for line in lines) == quieting


@pytest.mark.parametrize("type", ["half", "float", "double"])
@pytest.mark.parametrize(
    ("producer", "stem"),
    [("fadd T %a, %b", "(add|sub)"), ("call @fma(T %a, T %b, T %c)", "fma"), ("call @floor(T %a)", "ceil")],
)
def test_a_negation_under_a_clamp_moves_to_the_sources(type, producer, stem):
    [line] = code("gfx900", type, f"%p = {producer}; %x = fneg T %p; " + clamp(type))
    assert re.fullmatch(f"v_{stem}_.* clamp", line)


def test_an_upper_limit_alone_clamps_a_number_that_is_never_negative():
    body = "%x = fmul {} T %a, {}; %r = call @minnum(T %x, T 1.0)"
    assert code("gfx900", "float", body.format("nnan", "%a")) == ["v_mul_f32_e64 v0, v0, v0 clamp"]
    assert "clamp" not in str(code("gfx900", "float", body.format("", "%a")))
    assert "clamp" not in str(code("gfx900", "float", body.format("nnan", "%b")))


@pytest.mark.parametrize(
    ("producer", "is_known"),
    [
        ("%p = fmul T %a, %a; %x = call @fma(T %b, T %b, T %p)", True),
        ("%p = call @fabs(T %a); %x = fadd T %p, 2.0", True),
        ("%p = call @fabs(T %a); %x = fadd T %p, -2.0", False),
        ("%p = call @fabs(T %a); %x = call @maxnum(T %p, T %b)", False),
        ("%p = fmul T %a, %a; %x = call @fma(T %a, T %b, T %p)", False),
    ],
)
def test_a_known_sign_decides_a_maximum_with_zero(producer, is_known):
    body = producer + "; %n = fneg T %x; %r = call @maxnum(T %n, T 0.0)"
    assert (chosen("gfx900", "float", body) == []) == is_known


@pytest.mark.parametrize("type", ["half", "float", "double", "<2 x half>"])
def test_a_clamp_that_is_spelt_with_selects(type):
    flag, one = ("<2 x i1>", "splat (half 1.0)") if "<" in type else ("i1", "1.0")
    body = f"""%p = fcmp nnan olt T %x, zeroinitializer; %m = select nsz {flag} %p, T zeroinitializer, T %x
%q = fcmp nnan ogt T %m, {one}; %r = select nsz {flag} %q, T {one}, T %m"""
    [line] = code("gfx900", type, SUM + body)
    assert "_add_" in line and "clamp" in line


@pytest.mark.parametrize("sign", ["%r = fneg T %x", "%r = call @fabs(T %x)", "%y = call @fabs(T %x); %r = fneg T %y"])
@pytest.mark.parametrize(
    ("type", "producer", "attributes", "length"),
    [
        ("float", "%x = fmul T %a, %b", "", 1),
        ("float", "%p = fmul T %a, %b; %x = fmul nsz T %p, -2.0", SHADER_MODE, 1),
        ("float", "%p = fcmp olt T %c, %d; %x = select i1 %p, T %a, T %b", "", 2),
        ("double", "%p = fcmp olt T %c, %d; %x = select i1 %p, T %a, T %b", "", 3),
    ],
)
def test_each_sign_moves_into_its_producer(sign, type, producer, attributes, length):
    assert len(code("gfx900", type, f"{producer}; {sign}", attributes)) == length


def test_a_select_of_doubles_takes_the_sign_of_a_source():
    body = "%p = fcmp olt T %c, %d; %x = fneg T %a; %r = select i1 %p, T %x, T %b"
    assert chosen("gfx900", "double", body)[1:] == ["v_cndmask_b32"] * 2


def test_a_negated_maximum_is_a_minimum():
    assert chosen("gfx900", "float", "%x = call nnan @maxnum(T %a, T %b); %r = fneg T %x") == ["v_min_f32"]


@pytest.mark.parametrize("mcpu", ["gfx900", "gfx1100", "gfx1201"])
@pytest.mark.parametrize("type", ["float", "half"])
def test_the_positive_part_of_a_sum_is_a_maximum(mcpu, type):
    body = "%s = fadd T %a, %b; %p = fcmp ogt T %s, 0.0; %r = select i1 %p, T %s, T 0.0"
    assert [name[:5] for name in chosen(mcpu, type, body)] == ["v_add", "v_max"]
