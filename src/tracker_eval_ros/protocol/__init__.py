"""The evaluation protocol, on arrays alone."""
