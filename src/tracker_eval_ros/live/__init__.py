"""Watching trackers on a robot, with no labels: their health, and a bounded recording."""
