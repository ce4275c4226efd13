"""Works out which project a folder or a typed name stands for."""
