"""What several hosts' readers share."""
