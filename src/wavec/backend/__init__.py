"""From `ir` to allocated machine instructions."""

# Compiled code finds a package that it imports by name at once. Python would search the disk for each.
from wavec.backend import (  # noqa: F401
    abi,
    accesses,
    expand,
    finish,
    flow,
    forms,
    legalise,
    peephole,
    pseudos,
    registers,
    scheduling,
    select,
    tidying,
)
