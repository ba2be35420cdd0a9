"""Studies that take many runs."""
