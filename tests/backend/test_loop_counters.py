"""A loop that tests its counter before the step."""

import numpy as np
import pytest
from support import instructions, kernel

import wavec


@pytest.mark.parametrize(
    ("start", "step", "test", "n", "trips", "is_moved"),
    [
        ("0", 10, "ult i32 %i, 40", 0, 5, True),
        ("0", 10, "sgt i32 41, %i", 0, 6, True),
        ("0", 1, "ne i32 %i, %n", 6, 7, True),
        ("2147483644", 1, "ne i32 %i, %n", 2**31 - 1, 4, True),
        ("3", -1, "ne i32 %i, %n", -1, 5, True),
        ("2147483640", 2, "slt i32 %i, %n", 2**31 - 2, 4, False),
        ("-8", 2, "ult i32 %i, -2", 0, 4, False),
    ],
)
def test_it_runs_as_often_and_needs_no_copy(start, step, test, n, trips, is_moved):
    body = f"""  br label %loop
    loop:
      %i = phi i32 [{start}, %entry], [%next, %loop]
      %count = load volatile i32, ptr addrspace(1) %out
      %more = add i32 %count, 1
      store volatile i32 %more, ptr addrspace(1) %out
      %next = add i32 %i, {step}
      %again = icmp {test}
      br i1 %again, label %loop, label %done
    done:
      ret void"""
    program = wavec.compile(kernel(body), mcpu="gfx1100", verify=True)
    out = np.zeros(64, np.int32)
    wavec.run(program, "k", grid=(1,), block=(64,), args=[out, out.copy(), np.int32(n)], max_steps=1000)
    assert (out == trips).all()
    if is_moved:
        assert not any(line.startswith("s_mov_b32") and ", s" in line for line in instructions(program))
