"""No feature can go around the policy, because none can write a query of its own."""

import re

from support.machine import CHECKOUT

# Hosts' databases and the bookmarks of transcripts hold no notes.
MAY_HAVE_SQL = ("index/catalog/", "transcripts/", "core/capture/bookmarks.py")


def test_only_the_catalog_queries_notes():
    package = CHECKOUT / "memvault"
    sources = {file.relative_to(package).as_posix(): file.read_text() for file in package.rglob("*.py")}
    with_sql = [name for name, text in sources.items() if re.search(r"\.rows\b|\bSELECT |import sqlite3", text)]
    assert "index/catalog/database.py" in with_sql
    assert [name for name in with_sql if not name.startswith(MAY_HAVE_SQL)] == []
