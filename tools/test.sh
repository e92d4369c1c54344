#!/bin/sh
# Run the tests on the compiled build. Arguments go to pytest.
set -eu
cd "$(dirname "$0")/.."

tools/install.sh
PATH="$PWD/.venv/bin:$PATH" exec pytest --quiet --numprocesses auto --dist worksteal "$@"
