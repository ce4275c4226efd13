#!/bin/sh
# The hook for a session's end. It needs no PATH, returns at once and always exits 0.
case $0 in */*) here=${0%/*} ;; *) here=. ;; esac
set -- session-end "$@"
# shellcheck source=hooks/run.sh
. "$here/run.sh"
