#!/bin/sh
# Install wavec outside the checkout in each way that it is shipped, and compile and run a kernel with it.
# The source distribution and the git URL, which holds the last commit, are installed as if there were no C compiler.
# Usage: test_packages.sh [WHEEL]
set -eu
wheel=${1:+$(realpath "$1")}
checkout=$(cd "$(dirname "$0")/.." && pwd)
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
# The wheel is for the Python that is chosen here, which may not be the one outside the checkout.
python=$("${PYTHON:-python3}" -c 'import sys; print(sys.executable)')
cd "$work"
unset PYTHONPATH WAVEC_BUILD
cp "$checkout/examples/axpy.ll" "$checkout/examples/axpy.py" .

# The arguments are what to install, and the build that `wavec --version` must then name.
try() {
    echo "Installing $1"
    "$python" -m venv --clear venv
    CC=/no/compiler venv/bin/pip install --quiet --disable-pip-version-check "$1"
    venv/bin/wavec --version | grep "($2"
    venv/bin/wavec-llc axpy.ll -mcpu=gfx942 -filetype=hsaco
    venv/bin/wavec explain axpy.ll -mcpu=gfx942 --no-llc
    venv/bin/python -c 'import importlib.resources as r; assert r.files("wavec").joinpath("py.typed").is_file()'
    venv/bin/pip install --quiet --disable-pip-version-check numpy # only now, since compiling must not need it
    venv/bin/python axpy.py >output
    tail -n 1 output
}

if [ -n "$wheel" ]; then
    size=$(wc -c <"$wheel")
    echo "The wheel has $size bytes"
    [ "$size" -lt 15000000 ]
    try "$wheel" compiled
fi

"$python" -m venv builder
builder/bin/pip install --quiet --disable-pip-version-check build
builder/bin/python -m build --sdist --outdir . "$checkout" >output 2>&1 || { cat output; exit 1; }
try "$work"/wavec-*.tar.gz uncompiled
try "git+file://$checkout" uncompiled
