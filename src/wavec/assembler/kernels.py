"""The `.amdhsa_kernel` block and the metadata of an assembly file."""

import re
from typing import Any

from wavec.assembler.statements import Statement
from wavec.assembler.symbols import Symbols
from wavec.emit.descriptor import COUNTS, DERIVED_FIELDS, FIELDS, max_prefetch_size, mode_settings
from wavec.errors import CompileError
from wavec.isa.chips import Chip
from wavec.mir.interface import USER_INPUTS, FloatMode
from wavec.suggest import did_you_mean

_PREFIX = ".amdhsa_"


class KernelBlock:
    def __init__(self, name: str, chip: Chip) -> None:
        self.name = name
        self.chip = chip
        self.given: dict[str, int] = {}
        self.limits = _setting_limits(chip)

    def add(self, statement: Statement, symbols: Symbols) -> None:
        name = statement.word.removeprefix(_PREFIX)
        if name not in self.limits or name == statement.word:
            hint = did_you_mean(statement.word, [_PREFIX + known for known in self.limits])
            raise CompileError(f"{statement.word} is no setting of a kernel on {self.chip.name}{hint}")
        if name in self.given:
            raise CompileError(f"{statement.word} is given twice")
        self.given[name] = symbols.constant(statement.rest, 0, self.limits[name])

    def settings(self) -> dict[str, int]:
        chip, given = self.chip, self.given
        for name in ("next_free_vgpr", "next_free_sgpr", "accum_offset"):
            if name in self.limits and name not in given:
                raise CompileError(f"{_PREFIX}{name} is missing")
        if given.get("accum_offset", 4) not in range(4, 257, 4):
            raise CompileError(f"{_PREFIX}accum_offset is a multiple of 4, from 4 to 256")
        user_sgprs = sum(size * given.get("user_sgpr_" + name, 0) for name, size in USER_INPUTS)
        user_sgprs += given.get("user_sgpr_kernarg_preload_length", 0)
        if not user_sgprs <= given.get("user_sgpr_count", user_sgprs) <= self.limits["user_sgpr_count"]:
            raise CompileError(f"{_PREFIX}user_sgpr_count cannot hold the {user_sgprs} user SGPRs that are enabled")
        defaults = {"float_denorm_mode_32": 0, "system_sgpr_workgroup_id_x": 1, "user_sgpr_count": user_sgprs}
        reserved = {"reserve_vcc": 1, "reserve_flat_scratch": int(chip.has_flat)}
        return mode_settings(FloatMode(), chip) | defaults | reserved | given


def _setting_limits(chip: Chip) -> dict[str, int]:
    """The largest value of each setting that the chip has."""
    limits = dict.fromkeys(COUNTS, 1)
    for name, (_, _, width, first, last) in FIELDS.items():
        if first <= chip.generation <= last and name not in DERIVED_FIELDS:
            limits[name] = (1 << width) - 1
    limits["next_free_vgpr"] = chip.vgprs_for_waves(1)
    limits["next_free_sgpr"] = max(chip.max_sgprs, 104 if chip.generation < 8 else 102)
    limits["accum_offset"] = 256
    if chip.generation == 11:
        limits["inst_pref_size"] = max_prefetch_size(chip)
    if not chip.has_unified_registers:
        for name in (
            "accum_offset",
            "tg_split",
            "user_sgpr_kernarg_preload_length",
            "user_sgpr_kernarg_preload_offset",
        ):
            limits.pop(name, 0)
    return limits


def parse_metadata(text: str) -> dict[str, Any]:
    import yaml  # optional, and only files with metadata need it

    try:
        raw = text.encode("latin-1")
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(raw)):
            raise CompileError("the metadata cannot have aliases")
        loader = yaml.SafeLoader(raw)
        loader.yaml_constructors = {**loader.yaml_constructors, "!str": yaml.SafeLoader.construct_yaml_str}  # type: ignore[misc]
        document = loader.get_single_data()
    except (yaml.YAMLError, ValueError, LookupError, AttributeError) as error:  # the last three for a wrong tag
        raise CompileError(f"the metadata is not YAML: {' '.join(str(error).split())}") from None
    if not isinstance(document, dict):
        raise CompileError("the metadata is not a map")
    return dict(_checked(document))


def _checked(value: Any) -> Any:
    if isinstance(value, dict):
        return {_key(key): _checked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [_checked(item) for item in value]
    is_text = isinstance(value, str) and not re.search("[\ud800-\udc7f\udd00-\udfff]", value)  # the rest are bytes
    if not (is_text or (isinstance(value, int) and -(1 << 63) <= value < 1 << 64)):
        raise CompileError(f"the metadata cannot hold {value!r}")
    return value


def _key(key: object) -> object:
    """PAL's registers are written as '0x2e12 (COMPUTE_PGM_RSRC1)'."""
    try:
        return _checked(int(key.partition(" ")[0], 16) if isinstance(key, str) and key.startswith("0x") else key)
    except ValueError:
        raise CompileError(f"{key!r} is no register number") from None
