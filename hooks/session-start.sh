#!/bin/sh
# Claude Code's SessionStart hook. It needs no PATH, never waits for the network and always exits 0.
case $0 in */*) here=${0%/*} ;; *) here=. ;; esac
exec /bin/sh "$here/run.sh" session-start "$@"
