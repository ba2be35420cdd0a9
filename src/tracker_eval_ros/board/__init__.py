"""The computer under the trackers: what it is, and its temperature, clocks and power over time."""
