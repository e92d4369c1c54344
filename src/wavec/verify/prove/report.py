"""Verdicts, and counterexamples as text."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, cast

from wavec.facts.fold import float_value
from wavec.ir.types import FLOAT, I1, Type
from wavec.rules.language import Term
from wavec.verify.prove.instances import Instance, Setting, Watched

Status = Literal["proved", "tested", "wrong", "unproved", "unreachable", "untested"]
_DENORMALS = ("flushed", "flushed in results", "flushed in inputs", "kept")


@dataclass(frozen=True)
class Verdict:
    status: Status
    detail: str = ""

    @property
    def passed(self) -> bool:
        return self.status in ("proved", "tested")


def describe_case(
    instance: Instance, setting: Setting, values: Mapping[Term, int | None], wanted: int, got: int | None
) -> str:
    """None stands for poison."""
    type = instance.type_of(instance.rule.pattern)
    lines = [describe_setting(instance, setting)]
    lines += [f"{each.name} = {_spelled(value, instance.type_of(each))}" for each, value in values.items()]
    lines += [f"the pattern gives {_spelled(wanted, type)}", f"the result gives {_spelled(got, type)}"]
    return "\n".join(line for line in lines if line)


def describe_setting(instance: Instance, setting: Setting) -> str:
    """Names only what the rule's meaning depends on."""
    chip, mode = cast("Watched", setting.chip), cast("Watched", setting.mode)
    facts = [str(instance), f"on {chip.subject.name}" if chip.answers else ""]
    for (name, *arguments), answer in mode.answers.items():
        if name == "denormals":
            facts.append(f"{'f32' if arguments == [32] else 'f16 and f64'} denormals {_DENORMALS[cast('int', answer)]}")
        elif name != "fp16_overflow":
            facts.append(f"{name} {'on' if answer else 'off'}")
    return ", ".join(dict.fromkeys(fact for fact in facts if fact))


def _spelled(bits: int | None, type: Type) -> str:
    if bits is None:
        return "poison"
    if type is I1:
        return "true" if bits else "false"
    return f"{bits:#x} ({float_value(bits, type)!r})" if type.kind == FLOAT else f"{bits:#x}"
