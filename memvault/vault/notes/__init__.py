"""The format of a note: frontmatter, links and escaped text."""
