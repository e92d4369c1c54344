#!/bin/sh
# Build the checkout's wheel with mypyc and install it, with the development tools, into .venv.
# Does nothing if that is current. WAVEC_EXTRAS=ci adds tinygrad, Triton and the browser driver.
set -eu
cd "$(dirname "$0")/.."

extras=${WAVEC_EXTRAS:-dev}
sources=$(find src/wavec setup.py pyproject.toml -type f ! -name '*.pyc' -exec cksum {} + | sort | cksum)
built="$sources ${WAVEC_BUILD:-}"
recorded() { [ -f ".venv/$1" ] && [ "$(cat ".venv/$1")" = "$2" ]; }
pip() { .venv/bin/python -m pip --quiet "$@"; }

python=${PYTHON:-python3}
if [ ! -x .venv/bin/pip ] || [ "$(.venv/bin/python --version)" != "$("$python" --version)" ]; then
    "$python" -m venv --clear .venv
fi

if ! recorded built "$built"; then
    echo "Building wavec with mypyc, which takes a few minutes."
    rm -rf build .venv/wheel .venv/built # setuptools would package what is left in build of deleted modules
    pip wheel --no-deps --wheel-dir .venv/wheel .
    pip install --no-deps --force-reinstall .venv/wheel/wavec-*.whl
    echo "$built" >.venv/built
fi

if ! recorded extras "$sources $extras"; then
    pip install "$(echo .venv/wheel/wavec-*.whl)[$extras]"
    echo "$sources $extras" >.venv/extras
fi
