"""The output depends on the input alone: not on the build, the hash seed, earlier compilations or other threads."""

import os
import subprocess
import sys
from pathlib import Path

from wavec.verify.generator import random_kernel

HERE = Path(__file__).parent
KERNELS = 10


def digests(folder, order, **environment):
    command = [sys.executable, HERE / "same_output.py", order, folder]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, check=True).stdout


def test_installed_build_and_plain_source_agree(tmp_path):
    for seed in range(KERNELS):
        (tmp_path / f"{seed}.ll").write_text(random_kernel(seed))
    source = str(HERE.parents[1] / "src")
    expected = digests(tmp_path, "forwards", PYTHONHASHSEED="1", PYTHONPATH=source)
    assert len(expected.splitlines()) == KERNELS
    assert digests(tmp_path, "backwards on threads", PYTHONHASHSEED="2") == expected
    assert digests(tmp_path, "forwards", PYTHONHASHSEED="3") == expected
