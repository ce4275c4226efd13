#!/bin/sh
# The hook for a prompt. It needs no PATH and always exits 0.
case $0 in */*) here=${0%/*} ;; *) here=. ;; esac
set -- prompt "$@"
# shellcheck source=hooks/run.sh
. "$here/run.sh"
