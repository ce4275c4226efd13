"""The bits of a passage's marks."""

TITLE = 1  # a session's title and tags, filed under its first turn
LAST = 2  # the end of a turn's prose
ASKS = 4  # and that end is a question
