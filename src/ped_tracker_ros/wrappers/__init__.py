"""Trackers that run in a child process: the authors' own code, and guarded plugins.

`causes`, `channel`, `worker` and `drivers` run inside the child, whose Python may be as old as 3.8
and have nothing but NumPy. They import no other part of this package.
"""
