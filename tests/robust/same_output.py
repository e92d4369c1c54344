"""Prints a digest of what wavec makes of each file. Its arguments: a way to order the work, and a folder of IR."""

import hashlib
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import wavec

CHIPS = ("gfx803", "gfx942", "gfx1030", "gfx1100", "gfx1201")


def digest(job):
    path, mcpu = job
    program = wavec.compile(path.read_bytes(), mcpu)
    return f"{path.name} {mcpu} {hashlib.sha256(program.assembly().encode() + program.code_object()).hexdigest()}"


def main(order, folder):
    paths = sorted(Path(folder).glob("*.ll"))
    jobs = [(path, CHIPS[number % len(CHIPS)]) for number, path in enumerate(paths)]
    if order == "forwards":
        lines = [digest(job) for job in jobs]
    else:
        sys.setswitchinterval(1e-4)
        with ThreadPoolExecutor(4) as pool:
            lines = list(pool.map(digest, jobs[::-1] * 2))
    print("\n".join(sorted(set(lines))))


if __name__ == "__main__":
    main(*sys.argv[1:])
