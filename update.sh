#!/bin/sh
# Updates the code and its environment, and refreshes the hosts' wiring. It never touches the vault.
set -eu

# All in one function, which the shell reads whole before git replaces this file.
main() {
    if [ $# -gt 0 ]; then
        echo "Usage: ./update.sh" >&2
        exit 2
    fi
    checkout=$(CDPATH='' cd -- "$(dirname -- "$0")" && pwd)
    if [ -e "$checkout/.git" ] && git -C "$checkout" rev-parse --verify --quiet '@{upstream}' >/dev/null 2>&1; then
        if ! git -C "$checkout" pull --ff-only --no-rebase; then
            echo "update.sh: the code couldn't be updated, and the installed version is unchanged." >&2
            exit 1
        fi
    else
        echo "This copy follows no remote branch, so it is installed as it is."
    fi
    exec /bin/sh "$checkout/install.sh" --update
}

main "$@"
