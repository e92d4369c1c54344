"""LLVM's code for the same input, to set beside ours."""

import shutil
import subprocess
from typing import Any

_NAMES = ("llc-22", "llc")
_SECONDS = 120
_DEBUG_LINES = (".loc\t", ".file\t", ".cfi_", ".Ltmp", ";DEBUG_VALUE")


def find_llc() -> str | None:
    return next(filter(None, map(shutil.which, _NAMES)), None)


def run_llc(llc: str, text: bytes, flags: list[str]) -> dict[str, Any]:
    """The command, and its assembly or else its complaint."""
    command = [llc, *flags, "-o", "-"]
    try:
        done = subprocess.run(command, input=text, capture_output=True, timeout=_SECONDS)
    except (OSError, subprocess.TimeoutExpired) as error:
        failed, output = True, str(error)
    else:
        failed = done.returncode != 0
        output = (done.stderr if failed else done.stdout).decode(errors="replace")
    lines = [line.replace("\t", "  ") for line in output.split("\n") if not line.lstrip().startswith(_DEBUG_LINES)]
    return {"command": " ".join(command), "failed": failed, "lines": lines}
