"""Reads other tools' files into records, with one reader for each format. None of them writes anything."""
