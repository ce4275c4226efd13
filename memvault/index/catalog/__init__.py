"""A SQLite copy of the notes' properties and passages. All SQL about notes is in this package."""
