#!/bin/sh
# The hook after a shell command, which gives a known fix for its error. It needs no PATH and always exits 0.
case $0 in */*) here=${0%/*} ;; *) here=. ;; esac
set -- tool-failed "$@"
# shellcheck source=hooks/run.sh
. "$here/run.sh"
