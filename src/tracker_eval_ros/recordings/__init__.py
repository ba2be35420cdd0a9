"""Recordings, and one module for each format they come in."""
