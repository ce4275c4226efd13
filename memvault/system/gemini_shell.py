"""Parses the text in which Gemini CLI reports a shell command. A hook uses it too, so it imports nothing."""

_FIELDS = ("Error", "Exit Code", "Signal", "Background PIDs", "Process Group PGID")


def unframed(text: str) -> tuple[str, dict[str, str]] | None:
    """Return a command's output and the status lines after it, by name. Return None if the text isn't in that form."""
    if text.startswith("Command: "):  # older clients repeat the command and its folder first
        text = text.partition("\nDirectory: ")[2].partition("\n")[2]
    if not text.startswith("Output: "):
        return None
    output = text.removeprefix("Output: ")
    fields: dict[str, str] = {}
    while "\n" in output:
        before, _, line = output.rpartition("\n")
        name, colon, value = line.partition(": ")
        if not colon or name not in _FIELDS or name in fields:
            break
        output, fields[name] = before, value
    fields = {name: value for name, value in fields.items() if value not in ("(none)", "0")}
    if "Error" in fields:
        output += f"\nError: {fields['Error']}"
    return output.removeprefix("(empty)"), fields
