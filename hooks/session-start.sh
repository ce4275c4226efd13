#!/bin/sh
# The hook for a session's start. It needs no PATH, never waits for the network and always exits 0.
case $0 in */*) here=${0%/*} ;; *) here=. ;; esac
set -- session-start "$@"
# shellcheck source=hooks/run.sh
. "$here/run.sh"
