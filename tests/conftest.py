"""Markers for tests that need LLVM 22, a package or the reference material: they skip without it, but fail in CI."""

import os
import shutil
from importlib.util import find_spec
from pathlib import Path

import pytest

from wavec.rules import index
from wavec.rules.catalogue import ALL_RULES

SHARED = Path(__file__).resolve().parents[2] / "shared"
LLVM_TOOLS = ("llc-22", "lli-22", "llvm-mc-22", "clang-22", "ld.lld-22")


def require(present, what):
    if present:
        return
    if os.environ.get("CI") == "true":
        pytest.fail(f"{what} is missing", pytrace=False)
    pytest.skip(f"{what} is missing")


def pytest_runtest_setup(item):
    if item.get_closest_marker("llvm"):
        require(all(map(shutil.which, LLVM_TOOLS)), "LLVM 22")
    for marker in item.iter_markers("needs"):
        require(find_spec(marker.args[0]), marker.args[0])
    if item.get_closest_marker("shared"):
        require(SHARED.is_dir(), "../shared")


@pytest.fixture(scope="session")
def shared():
    require(SHARED.is_dir(), "../shared")
    return SHARED


@pytest.fixture
def plant_rule():
    """Puts rules in front of the compiler's own, or behind them. The compiled build holds on to these two objects."""
    original = list(ALL_RULES)

    def plant(first=(), last=()):
        ALL_RULES[:] = [*first, *original, *last]
        index._indices.clear()

    yield plant
    plant()
