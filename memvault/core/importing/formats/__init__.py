"""One reader for each foreign format: files in, records out. None of them writes anything."""
