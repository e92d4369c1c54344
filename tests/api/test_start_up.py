"""A cold compile imports nothing slow."""

import subprocess
import sys
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2] / "examples" / "axpy.ll"


@pytest.mark.parametrize(
    "script",
    [
        "import sys, wavec; wavec.compile(sys.stdin.read(), mcpu='gfx1100').object()",
        "from wavec.cli.main import llc_main; llc_main()",
    ],
)
def test_compiling_imports_no_slow_module(script):
    command = [sys.executable, "-X", "importtime", "-c", script, "-mcpu=gfx942", "-filetype=obj"]
    done = subprocess.run(command, input=SOURCE.read_bytes(), capture_output=True, check=True)
    imported = {line.split()[-1] for line in done.stderr.decode().partition("| site\n")[2].splitlines()}
    assert "wavec.api" in imported
    assert not imported & {"typing", "re", "dataclasses", "argparse", "json", "numpy", "concurrent"}
