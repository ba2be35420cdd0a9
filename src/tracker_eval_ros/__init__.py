"""Evaluation of 3D pedestrian trackers: recordings, protocol, runs and reports."""
