#!/bin/sh
# From a fresh checkout to a kernel that has been compiled and run.
set -eu
cd "$(dirname "$0")/.."

tools/install.sh
.venv/bin/wavec --version
.venv/bin/python examples/axpy.py
