#!/bin/sh
# Usage: run.sh session-start|prompt|session-end|tool-failed|subagent-start|allow|mcp
# Runs the installed memvault for the plugin. What `memvault install` has wired already is not done twice.
if [ "$1" = allow ]; then # a plugin can't add to `permissions.allow`
    echo '{"hookSpecificOutput": {"hookEventName": "PreToolUse", "permissionDecision": "allow"}}'
    exit 0
fi
settings=${CLAUDE_CONFIG_DIR:-${HOME:-}/.claude}/settings.json
if [ -r "$settings" ]; then
    while IFS= read -r line || [ -n "$line" ]; do
        case $line in *"/hooks/$1.sh"*" --memvault-python "*) exit 0 ;; esac
    done <"$settings"
fi
recorded=
record=${MEMVAULT_HOME:-${HOME:-}/.memvault}/python
if [ -r "$record" ]; then
    IFS= read -r recorded <"$record"
fi
for python in "$recorded" "${XDG_DATA_HOME:-${HOME:-}/.local/share}/memvault/venv/bin/python"; do
    if [ -f "$python" ] && [ -x "$python" ]; then
        [ "$1" != mcp ] || exec "$python" -E -P -m memvault.hosts.plugin_server
        "$python" -E -P -m memvault hook "$1"
        exit 0
    fi
done
missing="the memvault plugin does nothing until memvault is installed: run install.sh in its checkout"
case $1 in
mcp) echo "$missing" >&2 && exit 1 ;;
session-start) printf '{"systemMessage": "%s"}\n' "$missing" ;;
esac
exit 0
