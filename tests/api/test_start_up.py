"""A cold compile imports nothing slow."""

import subprocess
import sys
from pathlib import Path

SOURCE = Path(__file__).resolve().parents[2] / "examples" / "axpy.ll"
SCRIPT = """
import sys
before = set(sys.modules)
import wavec, wavec.cli.main, wavec.cli.compile
wavec.compile(open(sys.argv[1]).read(), mcpu="gfx1100").object()
print(*set(sys.modules) - before)
"""


def test_compiling_imports_no_slow_module():
    done = subprocess.run([sys.executable, "-c", SCRIPT, SOURCE], capture_output=True, text=True, check=True)
    imported = set(done.stdout.split())
    assert "wavec.pipeline" in imported
    assert not imported & {"typing", "re", "dataclasses", "argparse", "numpy"}
