"""Code that the readers of several hosts share."""
