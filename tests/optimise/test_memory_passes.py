"""Merging, reuse and marking of memory accesses."""

import pytest
from optimising import accessed_types, find, optimised

from wavec.ir import ops

G = "ptr addrspace(1)"
BARRIER = (
    'fence syncscope("workgroup") release\ncall void @llvm.amdgcn.s.barrier()\nfence syncscope("workgroup") acquire'
)


def kernel(body, qualifier="", run=True):
    """%a and %b are each lane's own 256 bytes; %a1 to %a3 and %b1 to %b3 are the next words."""
    words = "".join(f"%{p}{n} = getelementptr i32, {G} %{p}, i32 {n}\n" for p in "ab" for n in (1, 2, 3))
    return optimised(
        f"""define amdgpu_kernel void @f({G} {qualifier} align 16 %p, {G} %q, i32 %n) {{
        entry:
          %id = call i32 @llvm.amdgcn.workitem.id.x()
          %a = getelementptr [64 x i32], {G} %p, i32 %id
          %b = getelementptr [64 x i32], {G} %q, i32 %id
          {words}{body}
          ret void
        }}""",
        run=run,
    )


def copy_words(between=""):
    return f"%x = load i32, {G} %a\nstore i32 %x, {G} %b\n{between}\n%y = load i32, {G} %a1\nstore i32 %y, {G} %b1"


def test_accesses_merge_across_those_to_other_objects():
    module = kernel(copy_words(), "noalias")
    assert accessed_types(module, ops.LOAD) == accessed_types(module, ops.STORE) == ["<2 x i32>"]
    assert find(module, ops.LOAD)[0].imm == 16


@pytest.mark.parametrize(
    ("between", "qualifier"),
    [
        ("", ""),
        (BARRIER, "noalias"),
        ("fence acquire", "noalias"),
        (f"atomicrmw add {G} %b3, i32 1 seq_cst", "noalias"),
    ],
)
def test_nothing_merges_across_an_alias_or_an_ordering(between, qualifier):
    module = kernel(copy_words(between), qualifier)
    assert accessed_types(module, ops.LOAD) == accessed_types(module, ops.STORE) == ["i32", "i32"]


def test_volatile_accesses_stay_as_they_are():
    module = kernel(copy_words().replace("load", "load volatile").replace("store", "store volatile"), "noalias")
    assert accessed_types(module, ops.LOAD) == accessed_types(module, ops.STORE) == ["i32", "i32"]


def test_a_load_does_not_move_above_a_store_to_part_of_it():
    body = (
        f"%x = load i32, {G} %a\nstore i8 1, {G} %a1\n%y = load i32, {G} %a1\n%s = add i32 %x, %y\nstore i32 %s, {G} %b"
    )
    assert accessed_types(kernel(body), ops.LOAD) == ["i32", "i32"]


def test_a_store_does_not_move_below_a_load_of_part_of_it():
    body = f"store i32 %n, {G} %a\n%x = load i16, {G} %a\n%y = zext i16 %x to i32\nstore i32 %y, {G} %a1"
    assert accessed_types(kernel(body), ops.STORE) == ["i32", "i32"]


def test_mixed_types_merge_in_any_order():
    body = f"store float 1.0, {G} %a3\nstore {G} %q, {G} %a\nstore <2 x i16> <i16 1, i16 2>, {G} %a2"
    assert accessed_types(kernel(body), ops.STORE) == ["<4 x i32>"]


@pytest.mark.parametrize(
    ("step", "extension", "merges"),
    [("add nsw", "sext", True), ("add nuw", "zext", True), ("or disjoint", "zext", True), ("add", "sext", False),
     ("add nuw", "sext", False), ("add nsw", "zext", False), ("or", "zext", False)],
)  # fmt: skip
def test_an_extension_is_seen_through_only_if_the_sum_cannot_wrap(step, extension, merges):
    body = f"%m = {step} i32 %n, 1\n" + "".join(
        f"%w{i} = {extension} i32 %{i} to i64\n%at{i} = getelementptr i32, {G} %a, i64 %w{i}\nstore i32 1, {G} %at{i}\n"
        for i in "nm"
    )
    assert len(find(kernel(body, run=False), ops.STORE)) == (1 if merges else 2)


@pytest.mark.parametrize(("base", "expected"), [("%p", ["<16 x i32>"]), ("%a", ["<4 x i32>"] * 4)])
def test_only_uniform_loads_grow_beyond_sixteen_bytes(base, expected):
    body = "%s0 = add i32 0, 0\n" + "".join(
        f"%at{i} = getelementptr i32, {G} {base}, i32 {i}\n%x{i} = load i32, {G} %at{i}\n"
        f"%s{i + 1} = xor i32 %s{i}, %x{i}\n"
        for i in range(16)
    )
    assert accessed_types(kernel(body + f"store i32 %s16, {G} %b"), ops.LOAD) == expected


@pytest.mark.parametrize(("qualifier", "loads"), [("noalias", 0), ("", 1)])
def test_a_stored_value_is_forwarded_unless_a_store_may_alias(qualifier, loads):
    body = f"store i32 %n, {G} %a\nstore i32 0, {G} %b\n%x = load float, {G} %a\nstore float %x, {G} %b2"
    assert len(find(kernel(body, qualifier), ops.LOAD)) == loads


def test_an_overwritten_store_goes():
    assert accessed_types(kernel(f"store i16 1, {G} %a\nstore i32 %n, {G} %a"), ops.STORE) == ["i32"]


def test_declared_lds_arrays_may_be_the_same_memory():
    text = """@x = external addrspace(3) global [0 x i32]
    @y = external addrspace(3) global [0 x i32]
    define i32 @f() {
      store i32 1, ptr addrspace(3) @x
      store i32 2, ptr addrspace(3) @y
      %v = load i32, ptr addrspace(3) @x
      ret i32 %v
    }"""
    assert find(optimised(text, run=False), ops.LOAD)
    assert not find(optimised(text.replace("external", "").replace("[0 x i32]", "i32 undef"), run=False), ops.LOAD)


LOAD = f"%x = load i32, {G} %p\n"
STORE = f"store i32 %n, {G} %b\n"
LOOP = "br label %l\nl:\n{}%c = icmp eq i32 %x, 0\nbr i1 %c, label %l, label %e\ne:\n"
EITHER = "%c = icmp ult i32 %id, 64\nbr i1 %c, label %t, label %u\nt:\n{}\nret void\nu:\n{}\n"


@pytest.mark.parametrize(
    ("body", "qualifier", "marked"),
    [
        (LOAD + STORE, "", True),
        (STORE + LOAD, "", False),
        (STORE + LOAD, "noalias", True),
        (f"store i32 %n, {G} %a\n" + LOAD, "noalias", False),
        ("store i32 0, ptr addrspace(3) null\n" + BARRIER + "\n" + LOAD + STORE, "", True),
        (LOOP.format(LOAD + STORE), "", False),
        (LOOP.format(LOAD) + STORE, "", True),
        ('fence syncscope("agent") acquire\n' + LOAD, "", False),
        ("call void null()\n" + LOAD, "noalias", False),
        ("call void null()\n" + LOAD, "noalias readonly", True),
        (EITHER.format(f"{BARRIER}\n{LOAD}store i32 %x, {G} %b1", STORE + BARRIER) + "%x2 = add i32 0, 0", "", False),
    ],
)
def test_noclobber(body, qualifier, marked):
    use = "" if "%x2" in body else f"store i32 %x, {G} %b3"
    (load,) = find(kernel(body + use, qualifier, run=False), ops.LOAD)
    assert bool(load.flags & ops.NOCLOBBER) == marked


def test_noclobber_is_for_kernels_only():
    (load,) = find(optimised(f"define i32 @f({G} %p) {{ {LOAD} ret i32 %x }}", run=False), ops.LOAD)
    assert not load.flags & ops.NOCLOBBER


@pytest.mark.parametrize(("other", "space"), [("%lds2", 3), ("%out", 0), ("null", 0)])
def test_a_pointer_gets_a_space_only_if_all_its_sources_agree(other, space):
    text = f"""@lds = addrspace(3) global [8 x i32] undef
    define amdgpu_kernel void @f(ptr %out, i1 %c) {{
      %lds = addrspacecast ptr addrspace(3) @lds to ptr
      %lds2 = getelementptr i32, ptr %lds, i64 2
      %p = select i1 %c, ptr %lds, ptr {other}
      store ptr %p, ptr %out
      store i32 1, ptr %p
      ret void
    }}"""
    stores = find(optimised(text, run=False), ops.STORE)
    assert [store.args[0].type.space for store in stores] == [1, space]


@pytest.mark.parametrize(("first", "stores"), [(8, 1), (11, 2)])
def test_sums_that_may_wrap_are_adjacent_within_known_low_zeros(first, stores):
    body = "%m = shl i32 %n, 2\n" + "".join(
        f"%i{k} = add i32 %m, {k}\n%at{k} = getelementptr i32, {G} %a, i32 %i{k}\nstore i32 {k}, {G} %at{k}\n"
        for k in (first, first + 1)
    )
    assert len(find(kernel(body, run=False), ops.STORE)) == stores
