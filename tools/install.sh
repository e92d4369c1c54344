#!/bin/sh
# Build the checkout with mypyc and install it, with the development tools, into .venv. Does nothing if that is current.
set -eu
cd "$(dirname "$0")/.."

state=$(find src/wavec setup.py pyproject.toml -type f ! -name '*.pyc' -exec cksum {} + | sort | cksum)
if [ -f .venv/installed ] && [ "$(cat .venv/installed)" = "$state" ]; then
    exit 0
fi

[ -d .venv ] || "${PYTHON:-python3}" -m venv .venv
rm -rf build # setuptools would package what is left there of deleted modules
echo "Building wavec with mypyc, which takes a few minutes."
# Before pip 25.2, the commands that it installs spend 5 ms on importing re.
.venv/bin/python -m pip install --quiet --upgrade pip
.venv/bin/python -m pip install --quiet '.[dev]'
echo "$state" >.venv/installed
