#!/bin/sh
# Usage: run.sh TARGET [PYTEST ARGUMENTS]. Installs this project in what build.sh made, and tests it.
set -eu
T=$(cd "$1" && pwd)
shift
uv=$T/tools/bin/uv
"$uv" build -q --wheel --clear --out-dir "$T/dist"
"$uv" pip install -q --python "$T/tools/bin/python" --python-version 3.12 --only-binary :all: \
	--python-platform x86_64-pc-windows-msvc --target "$T/python/Lib/site-packages" \
	-r pyproject.toml --extra semantic onnx pytest-timeout pytest-xdist
# Booting on top of a running session can hang it.
"$T/bin/wstop" || :
"$T/bin/wwait"
# Wine's services would hold the first pipe open until they end.
"$T/bin/wine" wineboot </dev/null >/dev/null 2>&1
# Only pip on Windows makes the .exe files.
"$T/bin/wpython" -m pip install -q --no-index --no-deps --force-reinstall --root-user-action ignore \
	"Z:$(echo "$T"/dist/*.whl)" </dev/null 2>&1 | cat
# Wine's Python needs pipes for its streams, and sh has no pipefail.
rm -f "$T/passed"
{ "$T/bin/wpython" -m pytest -n 2 --color no -rsfE --timeout 300 -m 'not (managers or registry or hub)' "$@" </dev/null 2>&1 &&
	touch "$T/passed"; } | cat
test -f "$T/passed"
