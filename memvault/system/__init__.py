"""Everything that depends on the operating system: locks, processes, pipes and paths."""
