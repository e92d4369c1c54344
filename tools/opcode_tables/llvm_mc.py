"""Runs llvm-mc on many lines at once."""

import hashlib
import json
import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path

CACHE = Path(os.environ.get("XDG_CACHE_HOME", Path.home() / ".cache"), "wavec-opcode-tables")
ENCODED = re.compile(r"^\s*(\S.*?)\s*; encoding: \[(.*)\]$", re.MULTILINE)
REFUSED = re.compile(r"^<stdin>:(\d+):\d+: error", re.MULTILINE)


@dataclass(frozen=True)
class Assembled:
    text: str
    code: bytes


def _run(flags: list[str], text: str) -> tuple[list[Assembled], set[int]]:
    """What llvm-mc printed, and the numbers of the lines that it refused."""
    command = ["llvm-mc-22", "-triple=amdgcn", "-show-encoding", *flags]
    entry = CACHE / hashlib.sha256(repr((command, text)).encode()).hexdigest()
    if not entry.exists():
        done = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
        if done.returncode < 0:
            raise RuntimeError(f"{' '.join(command)} crashed:\n{done.stderr[-3000:]}")
        CACHE.mkdir(parents=True, exist_ok=True)
        entry.write_text(json.dumps([ENCODED.findall(done.stdout), REFUSED.findall(done.stderr)]))
    printed, refused = json.loads(entry.read_text())
    lines = [Assembled(line, bytes.fromhex(code.replace("0x", "").replace(",", ""))) for line, code in printed]
    return lines, {int(number) - 1 for number in refused}


def assemble(mcpu: str, features: str, lines: list[str]) -> dict[str, Assembled]:
    """The lines that assemble, each with its result."""
    unique = list(dict.fromkeys(lines))
    results, refused = _run([f"-mcpu={mcpu}", f"-mattr={features}"], "\n".join(unique) + "\n")
    accepted = [line for number, line in enumerate(unique) if number not in refused]
    return dict(zip(accepted, results, strict=True))


def disassemble(mcpu: str, features: str, codes: list[bytes]) -> list[str]:
    """The distinct instructions among the byte strings."""
    text = "".join("[" + ",".join(map(hex, code)) + "]\n" for code in codes)
    results, _ = _run([f"-mcpu={mcpu}", f"-mattr={features}", "-disassemble"], text)
    return list(dict.fromkeys(result.text for result in results))
