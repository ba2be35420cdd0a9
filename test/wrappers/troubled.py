"""A plugin that behaves until t = 1 s, and then runs the Python statement in `trouble`."""

import ctypes
import os
import signal
import subprocess
import sys
import time
from dataclasses import dataclass

import numpy as np

from ped_tracker_ros import Tracker, TrackerParameters, Tracks, parameter

MODULES = {module.__name__: module for module in (ctypes, os, signal, subprocess, sys, time)}


@dataclass(frozen=True)
class TroubledParameters(TrackerParameters):
    trouble: str = parameter("", "", "run in every step from t = 1 s")
    on_close: str = parameter("", "", "run by close")


class Troubled(Tracker):
    parameter_type = TroubledParameters
    method = "Numbers its detections"

    def clear(self):
        pass

    def update(self, frame):
        result = Tracks.of(np.arange(len(frame.detections)), frame.detections)
        names = {**MODULES, "np": np, "frame": frame, "result": result}
        if frame.t >= 1.0:
            exec(self.parameters.trouble, names)
        return names["result"]

    def close(self):
        exec(self.parameters.on_close, MODULES)
