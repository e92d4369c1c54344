"""Branches and loops under exec masks."""

import random

import pytest
from support import checked, instructions, kernel, opcodes

import wavec

CHIPS = ["gfx942", "gfx1100"]


def exec_writes(program):
    return sum("saveexec" in line or line.split()[1].startswith("exec") for line in instructions(program))


def if_else(condition):
    return kernel(f"""
  %c = icmp ult i32 {condition}, 20
  br i1 %c, label %then, label %else
then:
  store volatile i32 1, ptr addrspace(1) %in
  br label %join
else:
  store volatile i32 2, ptr addrspace(1) %out
  br label %join
join:
  %r = phi i32 [ 5, %then ], [ %x, %else ]
  store i32 %r, ptr addrspace(1) %out
  ret void""")


@pytest.mark.parametrize("mcpu", CHIPS)
def test_uniform_branch_leaves_exec_alone(mcpu):
    assert exec_writes(checked(if_else("%n"), mcpu, trials=6)) == 0


@pytest.mark.parametrize("mcpu", CHIPS)
def test_divergent_if_else_sets_exec_three_times(mcpu):
    assert exec_writes(checked(if_else("%lane"), mcpu)) == 3


@pytest.mark.parametrize("mcpu", CHIPS)
def test_uniform_loop_inside_a_divergent_branch_stays_scalar(mcpu):
    program = checked(
        kernel("""
  %c = icmp ult i32 %lane, 40
  %trips = and i32 %n, 7
  br i1 %c, label %loop, label %done
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  store volatile i32 %i, ptr addrspace(1) %out
  %next = add i32 %i, 1
  %more = icmp ult i32 %i, %trips
  br i1 %more, label %loop, label %done
done:
  ret void"""),
        mcpu,
    )
    assert exec_writes(program) == 1
    assert opcodes(program)["s_add_i32"] == 2  # the step, and the limit moved past it


@pytest.mark.parametrize("mcpu", CHIPS)
def test_scalars_and_flags_differ_after_a_divergent_loop(mcpu):
    checked(
        kernel("""
  %stop = and i32 %x, 7
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %next, %loop ]
  %next = add i32 %i, 1
  %odd = trunc i32 %i to i1
  %more = icmp ult i32 %i, %stop
  br i1 %more, label %loop, label %done
done:
  %r = select i1 %odd, i32 %next, i32 %n
  store i32 %r, ptr addrspace(1) %out
  ret void"""),
        mcpu,
    )


def random_graph(seed):
    """Any graph at all, with uniform and divergent branches. Each lane records its path, and has fuel to end it."""
    rng = random.Random(seed)
    count = rng.randint(3, 9)
    lines = [
        f"  %{name} = alloca {type}, addrspace(5)" for name, type in (("path", "i32"), ("fuel", "i32"), ("flag", "i1"))
    ]
    lines += [f"  store {value}, ptr addrspace(5) %{name}" for name, value in (("path", "i32 1"), ("fuel", "i32 0"))]
    lines += ["  store i1 false, ptr addrspace(5) %flag", "  br label %b0"]
    for n in range(count):
        forward, anywhere = rng.randint(n + 1, count), rng.randint(0, count)
        source = rng.choice(["%x", "%n", "%n", "%lane"])
        lines.append(f"""b{n}:
  %p{n} = load i32, ptr addrspace(5) %path
  %m{n} = mul i32 %p{n}, 31
  %q{n} = add i32 %m{n}, {n}
  store i32 %q{n}, ptr addrspace(5) %path
  %f{n} = load i32, ptr addrspace(5) %fuel
  %g{n} = add i32 %f{n}, 1
  store i32 %g{n}, ptr addrspace(5) %fuel
  %s{n} = lshr i32 {source}, %f{n}
  %t{n} = trunc i32 %s{n} to i1
  %old{n} = load i1, ptr addrspace(5) %flag
  %new{n} = xor i1 %old{n}, %t{n}
  store i1 %{rng.choice(["new", "old", "t"])}{n}, ptr addrspace(5) %flag
  %left{n} = icmp ult i32 %f{n}, 12
  %c{n} = and i1 %t{n}, %left{n}
  br i1 %c{n}, label %b{anywhere}, label %b{forward}""")
    lines.append(f"""b{count}:
  %p = load i32, ptr addrspace(5) %path
  %f = load i1, ptr addrspace(5) %flag
  %r = select i1 %f, i32 %p, i32 %x
  %sum = add i32 %r, %p
  store i32 %sum, ptr addrspace(1) %out
  ret void""")
    return kernel("\n".join(lines))


@pytest.mark.parametrize("seed", range(40))
def test_random_graphs(seed):
    checked(random_graph(seed), CHIPS[seed % 2])


@pytest.mark.parametrize("mcpu", CHIPS)
def test_switch_with_shared_targets_and_several_returns(mcpu):
    checked(
        kernel("""
  %low = and i32 %x, 7
  switch i32 %low, label %other [ i32 0, label %a  i32 1, label %b  i32 2, label %a  i32 5, label %other ]
a:
  %from = phi i32 [ 3, %entry ], [ 3, %entry ], [ %n, %b ]
  store i32 %from, ptr addrspace(1) %out
  ret void
b:
  store i32 9, ptr addrspace(1) %in
  br label %a
other:
  store i32 %lane, ptr addrspace(1) %out
  ret void"""),
        mcpu,
    )


@pytest.mark.parametrize(("other_start", "adds"), [(0, 1), (1, 2)])
def test_counters_that_keep_step_are_one(other_start, adds):
    source = kernel(f"""
  %trips = and i32 %n, 7
  br label %loop
loop:
  %i = phi i32 [ 0, %entry ], [ %i.next, %loop ]
  %j = phi i32 [ {other_start}, %entry ], [ %j.next, %loop ]
  store volatile i32 %j, ptr addrspace(1) %out
  %i.next = add i32 %i, 1
  %j.next = add i32 %j, 1
  %more = icmp ult i32 %i, %trips
  br i1 %more, label %loop, label %done
done:
  ret void""")
    assert opcodes(checked(source, "gfx1100"))["s_add_i32"] == adds + 1  # one moves the limit past the step


def nested_ifs(depth, subject="%lane", attributes=""):
    """None has a phi."""
    opening = [
        f"%c{n} = icmp ugt i32 {subject}, {n}\nbr i1 %c{n}, label %then{n}, label %join{n}\nthen{n}:"
        for n in range(depth)
    ]
    stores = [f"store volatile i32 {n}, ptr addrspace(1) %out" for n in range(depth)]
    closing = [f"{stores[n]}\nbr label %join{n}\njoin{n}:" for n in reversed(range(depth))]
    return kernel("\n".join([*opening, *closing, "ret void"]), attributes)


@pytest.mark.parametrize("mcpu", CHIPS)
def test_an_if_without_phis_keeps_one_mask(mcpu):
    shallow, deep = (checked(nested_ifs(depth), mcpu).kernels[0] for depth in (20, 36))
    assert deep.sgprs - shallow.sgprs <= 16 * deep.wave_size // 32


def test_more_masks_than_the_vgprs_can_keep_are_refused():
    with pytest.raises(wavec.CompileError, match=r"spills \d+ SGPRs at once, more than its VGPRs can keep"):
        wavec.compile(nested_ifs(900, "%x", '"amdgpu-num-vgpr"="16"'), "gfx1100")


@pytest.mark.parametrize("mcpu", CHIPS)
def test_more_blocks_than_the_scheduler_plans_ahead(mcpu):
    steps = [
        f"""
  %bit{n} = and i32 %v{n}, {1 << n % 16}
  %c{n} = icmp ne i32 %bit{n}, 0
  br i1 %c{n}, label %then{n}, label %join{n + 1}
then{n}:
  %read{n} = load volatile i32, ptr addrspace(1) %in
  %sum{n} = add i32 %v{n}, %read{n}
  br label %join{n + 1}
join{n + 1}:
  %v{n + 1} = phi i32 [ %v{n}, %join{n} ], [ %sum{n}, %then{n} ]"""
        for n in range(200)
    ]
    start = "br label %join0\njoin0:\n%v0 = xor i32 %x, %lane"
    program = checked(kernel(start + "".join(steps) + "\nstore i32 %v200, ptr addrspace(1) %out\nret void"), mcpu)
    assert program.kernels[0].vgprs <= 4
