"""The run folder, and the ways to fill it."""
