"""The Poisson part: birth components, and the candidate track they make of each detection."""

import math

import numpy as np

from ped_tracker_ros.core.arrays import Bools, Floats, Ints, Record, Records
from ped_tracker_ros.core.boxes import X, Y
from ped_tracker_ros.core.jit import subkernel
from ped_tracker_ros.trackers.gnnpmb.gaussians import (
    Sweep,
    correct,
    find_in_gate,
    peak_likelihood,
    sweep_of,
)
from ped_tracker_ros.trackers.gnnpmb.state import BIRTH_VARIANCE, COMPONENT


@subkernel
def _place(component: Record, weight: float, x: float, y: float, variance: float) -> None:
    component.weight = weight
    for row in range(4):
        component.mean[row] = 0.0
        for column in range(4):
            component.covariance[row, column] = variance if row == column else 0.0
    component.mean[0], component.mean[1] = x, y


@subkernel
def add_births(
    births: Records, counters: Record, detections: Floats, offsets: Floats, weight: float
) -> None:
    for row in range(len(detections)):
        x, y = detections[row, X] + offsets[row, 0], detections[row, Y] + offsets[row, 1]
        _place(births[counters.births + row], weight, x, y, BIRTH_VARIANCE)
    counters.births += len(detections)


@subkernel
def age_births(births: Records, counters: Record, settings: Record) -> None:
    kept = 0
    for row in range(counters.births):
        births[row].weight *= 1.0 - settings.detection_probability
        if births[row].weight >= settings.min_birth_weight:
            births[kept] = births[row]
            kept += 1
    counters.births = kept


@subkernel
def birth_evidence(births: Records, sweep: Sweep, settings: Record) -> Floats:
    """For each detection, the density of people who are first detected there."""
    count = len(sweep[0])
    evidence, found, distances = np.empty(count), np.empty(count, np.int64), np.empty(count)
    evidence[:] = 0.0
    for row in range(len(births)):
        birth = births[row]
        peak = settings.detection_probability * birth.weight * peak_likelihood(birth)
        for slot in range(find_in_gate(birth, sweep, settings.gate, found, distances, 0)):
            evidence[found[slot]] += peak * math.exp(-0.5 * distances[slot])
    return evidence


@subkernel
def _add_moments(mixture: Record, part: Record, share: float) -> None:
    for row in range(4):
        mixture.mean[row] += share * part.mean[row]
        for column in range(4):
            moment = part.covariance[row, column] + part.mean[row] * part.mean[column]
            mixture.covariance[row, column] += share * moment


@subkernel
def candidate_tracks(
    births: Records,
    detections: Floats,
    order: Ints,
    wanted: Bools,
    evidence: Floats,
    settings: Record,
) -> Records:
    """A row per detection, of which the `wanted` get their existence and Gaussian.

    That is the moment-matched mixture of the birth components, each updated with the detection.
    Moments are taken about the detection, so that UTM coordinates lose no precision.
    """
    candidates = np.empty(len(detections) + 1, COMPONENT)
    rows, count = np.empty(len(order), np.int64), 0
    for row in order:
        if wanted[row]:
            existence = evidence[row] / (evidence[row] + settings.clutter_density)
            _place(candidates[row], existence, 0.0, 0.0, 0.0)
            rows[count] = row
            count += 1
    sweep = sweep_of(detections, rows[:count])
    part, found, distances = candidates[-1], np.empty(count, np.int64), np.empty(count)
    for index in range(len(births)):
        birth = births[index]
        peak = settings.detection_probability * birth.weight * peak_likelihood(birth)
        for slot in range(find_in_gate(birth, sweep, settings.gate, found, distances, 0)):
            row, candidates[-1] = found[slot], birth
            part.mean[0] -= detections[row, X]
            part.mean[1] -= detections[row, Y]
            correct(part, 0.0, 0.0)
            share = peak * math.exp(-0.5 * distances[slot]) / evidence[row]
            _add_moments(candidates[row], part, share)
    for row in sweep[0]:
        mean, covariance = candidates[row].mean, candidates[row].covariance
        for i in range(4):
            for j in range(4):
                covariance[i, j] -= mean[i] * mean[j]
        mean[0] += detections[row, X]
        mean[1] += detections[row, Y]
    return candidates
