#!/bin/sh
# memvault's guard, copied to the vault's .git/hooks/pre-push. It keeps plain git from undoing a purge,
# and from sending plain text out of a vault whose remote is encrypted.
# A hook of your own goes in pre-push.before-memvault, which runs after these checks.
updates=$(cat)

refuse() {
    printf 'memvault: %s\nRun "memvault sync", which pushes your notes safely.\n' "$1" >&2
    exit 1
}

if git config --local memvault.encryptedRemote >/dev/null; then
    refuse "this vault's remote is encrypted, and plain git would push your notes as plain text."
fi

while read -r _ ours _ theirs; do
    case $ours in *[!0]*) ;; *) continue ;; esac # a deletion
    case $theirs in *[!0]*)
        git merge-base --is-ancestor "$theirs" "$ours" 2>/dev/null ||
            refuse "this push would replace commits on the remote, and could undo a purge."
        ;;
    esac
    old=$(
        { echo "$ours" && git for-each-ref --format='%(objectname)' refs/heads refs/remotes; } | while read -r tip; do
            git grep --no-color --no-line-number --no-column -h -E '^old [0-9a-f]{16}$' "$tip" -- purged/
        done | cut -c5-
    )
    if [ -n "$old" ] && git rev-list "$ours" | grep -qF -e "$old"; then
        refuse "this push holds history that was purged."
    fi
done <<UPDATES
$updates
UPDATES

if [ -x "$0.before-memvault" ]; then
    printf '%s\n' "$updates" | "$0.before-memvault" "$@"
fi
