"""Gathers the data for the viewer's pages, and for reports such as `status` and `export`."""
