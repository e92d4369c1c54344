"""Small float functions for the tests of FMA, clamp and packed arithmetic."""

import re

from support import checked, opcodes

FLUSH = '"denormal-fp-math"="preserve-sign,preserve-sign"'


def function(type, body, attributes="", params=None):
    """`T` stands for the type, `@name(` for a call of that intrinsic, and %a to %g are the parameters."""
    params = params or ", ".join(f"T %{name}" for name in "abcdefg" if re.search(rf"%{name}\b", body))
    count, _, element = type.strip("<>").rpartition(" x ")
    suffix = (f"v{count}" if count else "") + {"half": "f16", "float": "f32", "double": "f64"}.get(element, element)
    body = re.sub(r"@([\w.]+)\(", rf"T @llvm.\1.{suffix}(", body).replace("; ", "\n")
    return re.sub(r"\bT\b", type, f"define T @f({params}) nounwind {attributes} {{\n{body}\nret T %r\n}}")


def chosen(mcpu, type, body, attributes="", params=None, **options):
    """The vector opcodes, moves aside, once the code has given the right results. Tied forms count as plain ones."""
    counts = opcodes(checked(function(type, body, attributes, params), mcpu, trials=1, **options))
    names = [
        name.removesuffix("_sdwa")
        for name in counts.elements()
        if name.startswith("v_") and name[2:5] not in ("mov", "swa")
    ]
    return sorted(name.replace("fmac_", "fma_").replace("mac_", "mad_").replace("_num_", "_") for name in names)
