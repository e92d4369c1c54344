"""The verifier notices each kind of damage that a pass could do."""

import pytest

from wavec.errors import InternalError
from wavec.ir import ops, types
from wavec.ir.printer import print_function
from wavec.ir.values import Value, constant
from wavec.ir.verifier import verify_function
from wavec.reader import read_module

DIAMOND = b"""
define i32 @f(i32 %x, i1 %c) {
entry:
  %a = add i32 %x, 1
  %b = mul i32 %a, %a
  br i1 %c, label %arm, label %join
arm:
  %d = sub i32 %b, 2
  br label %join
join:
  %p = phi i32 [ %b, %entry ], [ %d, %arm ]
  ret i32 %p
}
"""

DAMAGE = {
    "not dominated": lambda entry, arm, join: join.values[0].args.__setitem__(0, arm.values[0]),
    "is not dominated by": lambda entry, arm, join: entry.values.insert(0, entry.values.pop(1)),
    "dominated by its": lambda entry, arm, join: join.phis[0].args.reverse(),
    "no phi for": lambda entry, arm, join: join.phis[0].args.pop(),
    "both ends": lambda entry, arm, join: arm.preds.clear(),
    "no terminator": lambda entry, arm, join: arm.values.pop(),
    "not in the function": lambda entry, arm, join: entry.values.pop(0),
    "belongs elsewhere": lambda entry, arm, join: setattr(arm.values[0], "block", entry),
    "has been replaced": lambda entry, arm, join: setattr(entry.values[0], "forward", constant(types.I32, 0)),
    "cannot take": lambda entry, arm, join: arm.values[0].args.__setitem__(1, constant(types.I64, 0)),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_damage_is_found(message):
    function = read_module(DIAMOND).functions["f"]
    verify_function(function)
    DAMAGE[message](*function.blocks)
    with pytest.raises(InternalError, match=message):
        verify_function(function)


def test_operations_that_llvm_lacks_verify_and_print():
    function = read_module(DIAMOND).functions["f"]
    entry, (x, c) = function.blocks[0], function.arguments
    carry = Value(ops.CARRY, types.I1, [x, x, c])
    carry.name, carry.block = "out", entry
    entry.values.insert(0, carry)
    verify_function(function)
    assert "%out = carry (i32 %x, i32 %x, i1 %c) to i1" in print_function(function)
