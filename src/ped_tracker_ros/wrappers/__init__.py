"""Authors' own tracker code, driven in a child process."""
