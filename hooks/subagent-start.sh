#!/bin/sh
# The hook for a subagent's start. It needs no PATH and always exits 0.
case $0 in */*) here=${0%/*} ;; *) here=. ;; esac
set -- subagent-start "$@"
# shellcheck source=hooks/run.sh
. "$here/run.sh"
