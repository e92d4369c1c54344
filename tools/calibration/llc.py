"""Runs llc, once for each text and command."""

import hashlib
import os
import re
import subprocess
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "wavec-calibration")
TIME_LIMIT_S = 15  # llc never finishes on some intrinsics that a chip lacks
PROCESSOR_PIN = re.compile(r'"target-(cpu|features)"="[^"]*"')
SHADER = re.compile(r"^define\b[^@]*\bamdgpu_(ps|vs|gs|cs|hs|ls|es|gfx)", re.MULTILINE)


def run_llc(text: str, mcpu: str, features: str, *flags: str) -> bytes:
    """llc's output, or nothing if it cannot compile the text for this chip."""
    text = PROCESSOR_PIN.sub('"unpinned"', text)
    triple = "amdgcn--" if SHADER.search(text) else "amdgcn-amd-amdhsa"
    command = ["llc-22", "-O3", f"-mtriple={triple}", f"-mcpu={mcpu}", f"-mattr={features}", *flags]
    entry = CACHE / hashlib.sha256(repr((command, text)).encode()).hexdigest()
    if not entry.exists():
        environment = {**os.environ, "LLVM_DISABLE_SYMBOLIZATION": "1"}  # its crashes are slow otherwise
        try:
            output = subprocess.check_output(
                command, input=text.encode(), stderr=subprocess.DEVNULL, env=environment, timeout=TIME_LIMIT_S
            )
        except subprocess.CalledProcessError, subprocess.TimeoutExpired:
            output = b""
        CACHE.mkdir(parents=True, exist_ok=True)
        entry.write_bytes(output)
    return entry.read_bytes()
