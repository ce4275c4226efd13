#!/bin/sh
# Usage: run.sh EVENT [--memvault-python PYTHON] [OPTION]...
# Finds memvault's own Python and runs `memvault hook EVENT`, using shell built-ins only.
# The other scripts source it, which saves starting a second shell.
event=$1
shift
given=
if [ "${1:-}" = --memvault-python ] && [ $# -ge 2 ]; then
    given=$2
    shift 2
fi
recorded=
record=${MEMVAULT_HOME:-${HOME:-}/.memvault}/python
if [ -r "$record" ]; then
    IFS= read -r recorded <"$record"
fi
case $0 in */*) here=${0%/*} ;; *) here=. ;; esac
# The last two are the environment that this wheel lies in, and that of a checkout.
for python in "$given" "$recorded" "$here/../../../../../../bin/python" "$here/../.venv/bin/python"; do
    if [ -f "$python" ] && [ -x "$python" ]; then
        # -E and -P keep the project's PYTHONPATH and its own modules out. -c starts sooner than -m.
        "$python" -E -P -c 'from memvault.__main__ import main; main()' hook "$event" "$@"
        exit 0
    fi
done
if command -v memvault >/dev/null 2>&1; then
    memvault hook "$event" "$@"
else
    echo "memvault: its Python is gone; run install.sh again" >&2
fi
exit 0
