"""What `wavec prove` says of the methods of division, and that it notices when they are wrong."""

import pytest

pytest.importorskip("z3")

from wavec.backend.legalise import divide_by_variable
from wavec.verify.prove import division

METHODS = {method.name: method for method in division.METHODS}


@pytest.mark.parametrize("name", METHODS)
def test_method(name):
    verdict = METHODS[name].judge()
    assert verdict.status == ("proved" if name.startswith("magic") else "tested"), verdict.detail


def test_a_reciprocal_that_is_not_lowered_is_noticed(monkeypatch):
    if not divide_by_variable.__file__.endswith(".py"):
        pytest.skip("a compiled module has its constants built in")
    monkeypatch.setattr(divide_by_variable, "_LOWERED", 1.0)
    assert METHODS["reciprocal-32-bits"].judge().status == "wrong"


def test_a_bias_range_that_is_too_wide_is_noticed(monkeypatch):
    right = division.bias_range
    monkeypatch.setattr(division, "bias_range", lambda *args: (0, right(*args)[1]))
    assert METHODS["magic-unsigned"].judge().status == "wrong"
