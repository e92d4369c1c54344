"""Every rule is proved or listed as tested, can be reached, and runs right."""

from collections import Counter
from fnmatch import filter as names_like

import pytest

pytest.importorskip("z3")

from wavec.rules.catalogue import ALL_RULES, FAMILIES
from wavec.verify.prove import judge
from wavec.verify.prove.accuracy import TESTED

NAMES = [rule.name for rule in ALL_RULES]


@pytest.mark.parametrize("family", FAMILIES)
def test_family(family):
    verdicts = {rule.name: judge(rule) for rule in FAMILIES[family]}
    assert {name: verdict for name, verdict in verdicts.items() if not verdict.passed} == {}


def test_names_are_unique():
    assert [name for name, count in Counter(NAMES).items() if count > 1] == []


def test_each_entry_in_the_list_of_tested_rules_names_one():
    assert [pattern for pattern in TESTED if not names_like(NAMES, pattern)] == []
