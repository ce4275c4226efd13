"""The parts of the speed benchmark. Each measures memvault and its baseline in turns, and yields figures."""
