"""Geometry, assignment and filters: compiled kernels shared by every tracker and the protocol."""
