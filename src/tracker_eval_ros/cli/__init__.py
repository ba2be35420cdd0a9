"""The pedeval command."""
