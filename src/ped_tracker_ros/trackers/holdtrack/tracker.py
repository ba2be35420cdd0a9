"""One step of HoldTrack over all its tracks."""

import math

import numpy as np

from ped_tracker_ros.core.arrays import Floats, Ints, Record, Records
from ped_tracker_ros.core.assignment import FORBIDDEN, UNMATCHED, assign
from ped_tracker_ros.core.boxes import SCORE, YAW, H, L, W, X, Y, Z
from ped_tracker_ros.core.gating import near_pairs
from ped_tracker_ros.core.jit import kernel, subkernel
from ped_tracker_ros.trackers.base import Frame, Tracker, Tracks
from ped_tracker_ros.trackers.holdtrack.motion import (
    advance,
    chance_within,
    correct,
    likelihood,
    mix,
    start_motion,
    summarise,
    switching,
)
from ped_tracker_ros.trackers.holdtrack.state import *
from ped_tracker_ros.trackers.storage import OutputWithCovariances, new_output, with_room

BEARINGS = 1024
NOISE_PRIOR = (0.05, 0.03, 0.07, 0.03, 0.15, 0.035)
NOISE_FLOOR = 0.003
FIRST_MISS = (0.05, 0.2, 0.5, 0.12)
RETURN_RATE = np.array(
    [
        [0, 0, 0, 0],
        [9.0, 5.0, 2.0, 5.0],
        [4.0, 2.5, 1.0, 2.0],
        [2.5, 1.5, 0.6, 1.0],
        [1.5, 1.0, 0.4, 0.6],
    ]
)


@subkernel
def _score_bin(score: float) -> int:
    s = min(max(score, 1e-4), 1 - 1e-4)
    return min(max(int((math.log(s / (1 - s)) + 4.0) * SCORE_BINS / 12.0), 0), SCORE_BINS - 1)


@subkernel
def _ranks(detections: Floats, scene: Record, settings: Record) -> Floats:
    for row in range(len(detections)):
        scene.scores[_score_bin(detections[row, SCORE])] += settings.stander_weight
    below, total = np.empty(SCORE_BINS), 0.0
    for b in range(SCORE_BINS):
        below[b] = total + scene.scores[b] / 2
        total += scene.scores[b]
    ranks = np.empty(len(detections))
    for row in range(len(detections)):
        ranks[row] = max(below[_score_bin(detections[row, SCORE])] / total, 0.005)
    return ranks


@subkernel
def _learn_noise(scene: Record, which: int, deviation: float) -> None:
    scene.noise_count[which] = min(scene.noise_count[which] + 1.0, 2000.0)
    sample = min(1.25 * abs(deviation), 5.0 * scene.noise[which])
    scene.noise[which] = max(
        NOISE_FLOOR,
        scene.noise[which] + (sample - scene.noise[which]) / (scene.noise_count[which] + 10.0),
    )


@subkernel
def _look(tracks: Records, sx: float, sy: float, settings: Record) -> None:
    nearest, polar = np.empty(BEARINGS), np.empty((len(tracks), 2))
    nearest[:] = np.inf
    scale = BEARINGS / (2 * math.pi)
    for row in range(len(tracks)):
        track = tracks[row]
        x, y = track.x - sx, track.y - sy
        polar[row, 0] = distance = max(math.sqrt(x * x + y * y), 0.3)
        polar[row, 1] = middle = math.atan2(y, x) * scale + BEARINGS
        if track.existence > 0.5 and track.variance < 0.1:
            half = scale * settings.body_m / distance
            for b in range(int(middle - half), int(middle + half) + 1):
                nearest[b & (BEARINGS - 1)] = min(nearest[b & (BEARINGS - 1)], distance)
    for row in range(len(tracks)):
        track, distance, middle = tracks[row], polar[row, 0], polar[row, 1]
        half = scale * min(1.0, math.sqrt(settings.body_m**2 + track.variance) / distance)
        seen = 0
        for sample in range(9):
            seen += nearest[int(middle + half * (sample - 4) / 4.5) & (BEARINGS - 1)] >= distance
        track.sight = IN_VIEW if seen >= 7 else PARTLY_HIDDEN if seen >= 3 else HIDDEN


@subkernel
def _shape_of(box: Floats) -> tuple[float, float, float, float]:
    return box[L], box[W], box[H], box[Z] - box[H] / 2.0


@subkernel
def _absorb(
    track: Record, box: Floats, rank: float, dt: float, scene: Record, settings: Record, born: bool
) -> None:
    shape, gap = _shape_of(box), track.gap
    trusted = track.evidence > 2.0 and not born
    running = trusted and track.streak > 0 and dt > 0
    scene.shape_count = min(scene.shape_count + 1.0, 2000.0)
    for i in range(4):
        scene.mean_shape[i] += (shape[i] - scene.mean_shape[i]) / scene.shape_count
        if running:
            _learn_noise(scene, i, (shape[i] - track.last_shape[i]) / math.sqrt(2.0))
        track.last_shape[i] = shape[i]
        noise = 4.0 * scene.noise[i] ** 2
        if born:
            track.shape[i] = scene.mean_shape[i]
            variance = 1e4 if i == BOTTOM else settings.size_prior**2
        else:
            q = (
                settings.q_bottom**2 + (settings.ego_noise * scene.sensor_speed) ** 2
                if i == BOTTOM
                else settings.q_size**2
            )
            variance = track.shape_variance[i] + q * gap
        gain = variance / (variance + noise)
        track.shape[i] += gain * (shape[i] - track.shape[i])
        track.shape_variance[i] = gain * noise
    cos, sin = math.cos(2 * box[YAW]), math.sin(2 * box[YAW])
    if running:
        _learn_noise(
            scene,
            YAW_NOISE,
            ((box[YAW] - track.last_yaw + math.pi / 2) % math.pi - math.pi / 2) / math.sqrt(2.0),
        )
    track.last_yaw = box[YAW]
    noise = 4.0 * scene.noise[YAW_NOISE] ** 2
    variance = 1e9 if born else track.axis_variance + settings.q_yaw**2 * gap
    gain = variance / (variance + noise)
    track.axis_cos += gain * (cos - track.axis_cos)
    track.axis_sin += gain * (sin - track.axis_sin)
    track.axis_variance = gain * noise
    speed2 = track.vx**2 + track.vy**2
    if trusted and speed2 > 0.25:
        scene.alignment_count = min(scene.alignment_count + 1.0, 2000.0)
        agree = (cos * (track.vx**2 - track.vy**2) + sin * 2 * track.vx * track.vy) / speed2
        scene.alignment += (agree - scene.alignment) / (scene.alignment_count + 10.0)

    if dt > 0 and not born:
        vx, vy = (box[X] - track.last_x) / gap, (box[Y] - track.last_y) / gap
        if running and track.streak > 1:
            a, b = 1 / gap, 1 / track.last_dt
            norm = math.sqrt(a * a + b * b + (a + b) ** 2) * (2 * rank) ** (
                -settings.noise_power / 2
            )
            _learn_noise(scene, PLACE_NOISE, (vx - track.last_vx) / norm)
            _learn_noise(scene, PLACE_NOISE, (vy - track.last_vy) / norm)
        track.last_vx, track.last_vy, track.last_dt = vx, vy, gap
    track.last_x, track.last_y = box[X], box[Y]

    if born:
        track.evidence = settings.birth_gain * math.log(rank / settings.birth_rank)
    else:
        track.seen_s += dt
        walking = (
            (1.0 - track.weights[STANDING]) * min(1.0, speed2 / 0.25) * min(1.0, track.seen_s / 0.4)
        )
        rate = settings.hit_gain * math.log(rank / settings.hit_rank) + settings.walk_gain * walking
        track.evidence += -math.expm1(-dt / settings.evidence_s) * (
            rate * settings.evidence_s - track.evidence
        )
        scene.scores[_score_bin(box[SCORE])] += walking
        if trusted and dt > 0:
            scene.hits[track.gap_class, track.sight] += 1.0
    if track.streak == 0:
        for g in range(GAP_CLASSES):
            for v in range(VIEWS):
                scene.misses[g, v] += track.misses[g, v] * trusted
                track.misses[g, v] = 0.0
    track.streak += 1
    track.present, track.gap, track.matched, track.rank = 1.0, 0.0, True, rank
    track.existence = 1.0 / (1.0 + math.exp(-track.evidence))


@subkernel
def _neighbours(tracks: Records, dt: float, settings: Record) -> None:
    lost, seen = np.empty((len(tracks), 3)), np.empty((len(tracks), 3))
    a = b = 0
    for row in range(len(tracks)):
        track = tracks[row]
        if not track.matched:
            lost[a, 0], lost[a, 1], lost[a, 2] = track.x, track.y, row
            a += 1
        elif track.existence > 0.5:
            seen[b, 0], seen[b, 1], seen[b, 2] = track.x, track.y, row
            b += 1
    starts, columns, distances = near_pairs(lost[:a], seen[:b], settings.companion_m)
    for i in range(a):
        track = tracks[int(lost[i, 2])]
        total = dvx = dvy = 0.0
        for pair in range(starts[i], starts[i + 1]):
            other = tracks[int(seen[columns[pair], 2])]
            if distances[pair] < settings.overlap_m and track.variance < 0.1:
                track.present *= math.exp(-dt * settings.overlap_rate)
            vx, vy = other.vx - track.vx, other.vy - track.vy
            weight = math.exp(-(vx * vx + vy * vy) / (2 * settings.companion_dv**2)) * (
                1.0 - other.weights[STANDING]
            )
            total, dvx, dvy = total + weight, dvx + weight * vx, dvy + weight * vy
        pull = -math.expm1(-dt * settings.companion_gain) / max(total, 1.0)
        for m in range(1, MODES):
            track.modes[m, VX] += pull * dvx
            track.modes[m, VY] += pull * dvy


@kernel
def _step(
    tracks: Records,
    scene_row: Records,
    settings_row: Records,
    detections: Floats,
    dt: float,
    sx: float,
    sy: float,
) -> OutputWithCovariances:
    scene, settings = scene_row[0], settings_row[0]
    alive = tracks[: scene.tracks]
    if scene.born == 0:
        for i in range(6):
            scene.noise[i] = NOISE_PRIOR[i]
        scene.alignment = 0.5
    elif dt > 0:
        speed = math.hypot(sx - scene.sensor_x, sy - scene.sensor_y) / dt
        scene.sensor_speed = 0.0 if math.isnan(speed) else min(speed, 30.0)
    scene.sensor_x, scene.sensor_y = sx, sy
    ranks = _ranks(detections, scene, settings)
    white = (settings.noise_gain * scene.noise[PLACE_NOISE]) ** 2
    drift = settings.drift_ratio * white
    noises = np.empty(len(ranks))
    for row in range(len(ranks)):
        noises[row] = white * (2 * ranks[row]) ** -settings.noise_power
    chances, scratch = switching(dt, settings), np.empty((MODES, MODE_SIZE + 1))
    fade, slow = math.exp(-dt / settings.drift_s), math.exp(-dt / settings.turn_tau)
    ego = (settings.ego_noise * scene.sensor_speed) ** 2 * dt
    centres = np.empty((len(alive), 2))
    for row in range(len(alive)):
        track = alive[row]
        mix(track, chances, scratch)
        advance(track, dt, fade, slow, drift, ego, settings)
        centres[row, 0], centres[row, 1], track.sight = track.x, track.y, VIEW_UNKNOWN
    if not math.isnan(sx):
        _look(alive, sx, sy, settings)
    table = np.empty((GAP_CLASSES, VIEWS))
    for g in range(GAP_CLASSES):
        for v in range(VIEWS):
            prior = 1 - FIRST_MISS[v] if g == 0 else -math.expm1(-RETURN_RATE[g, v] / settings.fps)
            table[g, v] = (scene.hits[g, v] + settings.prior_frames * prior) / (
                scene.hits[g, v] + scene.misses[g, v] + settings.prior_frames
            )

    starts, columns, costs = near_pairs(centres, detections, 1.5 + 2.0 * min(dt, 1.0))
    for row in range(len(alive)):
        track = alive[row]
        track.gap_class = 0
        for edge in GAP_EDGES_S:
            track.gap_class += track.gap > edge
        track.gap += dt
        track.chance = table[track.gap_class, track.sight]
        genuine = 1.0 / (1.0 + math.exp(-track.evidence))
        leave = settings.leave_rate if track.gap_class == 0 else settings.hidden_leave
        track.present *= math.exp(-dt * (leave + settings.ghost_leave * (1.0 - genuine)))
        seen = track.present * track.chance
        odds = seen / (1.0 - seen + 1e-9) / settings.birth_density
        for pair in range(starts[row], starts[row + 1]):
            box = detections[columns[pair]]
            ratio = odds * likelihood(track, box[X], box[Y], noises[columns[pair]])
            costs[pair] = FORBIDDEN
            if ratio > 0.3:
                shape, cost = _shape_of(box), 0.0
                for i in range(4):
                    variance = (
                        track.shape_variance[i]
                        + 4.0 * scene.noise[i] ** 2
                        + 0.0004
                        + (settings.q_bottom**2 * track.gap if i == BOTTOM else 0.0)
                    )
                    cost += min((shape[i] - track.shape[i]) ** 2 / variance, 9.0) - 1.0
                costs[pair] = 0.5 * settings.size_weight * cost - math.log(ratio)
    chosen = assign(starts, columns, costs, len(detections), 0.0)
    taken = np.zeros(len(detections), np.bool_)
    for row in range(len(alive)):
        track = alive[row]
        if chosen[row] != UNMATCHED:
            column = columns[chosen[row]]
            taken[column] = True
            correct(track, detections[column, X], detections[column, Y], noises[column])
            _absorb(track, detections[column], ranks[column], dt, scene, settings, False)
        else:
            track.matched = False
            if dt > 0:
                track.streak = 0
                track.misses[track.gap_class, track.sight] += 1.0
                track.present *= (1 - track.chance) / (1 - track.present * track.chance)
                track.evidence -= settings.miss_gain * dt * (track.sight == IN_VIEW)
            track.existence = track.present / (1.0 + math.exp(-track.evidence))
    _neighbours(alive, dt, settings)
    count = 0
    for row in range(len(alive)):
        if alive[row].gap <= settings.memory_s and alive[row].present >= settings.forget_below:
            if count != row:
                alive[count] = alive[row]
            count += 1
    for column in range(len(detections)):
        if not taken[column]:
            track, box = tracks[count], detections[column]
            count += 1
            scene.born += 1
            track.id, track.streak, track.seen_s, track.gap = scene.born, 0, 0.0, 0.0
            start_motion(track, box[X], box[Y], noises[column], drift, settings)
            _absorb(track, box, ranks[column], dt, scene, settings, True)
    scene.tracks = count

    ids, boxes, scores, velocities, coasting = new_output(count)
    covariances, n = np.zeros((count, 2, 2)), 0
    for row in range(count):
        track = tracks[row]
        if (
            track.existence < settings.publish_above
            or track.existence * chance_within(track, settings.tolerance_m) < settings.publish_above
        ):
            continue
        ids[n], scores[n], coasting[n] = track.id, track.existence, not track.matched
        velocities[n, 0], velocities[n, 1] = track.vx, track.vy
        weight = (
            settings.heading_weight
            * max(scene.alignment, 0.0)
            * (track.axis_variance + settings.q_yaw**2 * track.gap)
            / (0.02 + track.modes[WALKING, VV] + 0.05 * (track.vx**2 + track.vy**2))
        )
        cos = track.axis_cos + weight * (track.vx**2 - track.vy**2)
        sin = track.axis_sin + weight * 2 * track.vx * track.vy
        boxes[n, X], boxes[n, Y], boxes[n, Z] = (
            track.x,
            track.y,
            track.shape[BOTTOM] + track.shape[HEIGHT] / 2,
        )
        boxes[n, L], boxes[n, W], boxes[n, H] = (
            track.shape[LENGTH],
            track.shape[WIDTH],
            track.shape[HEIGHT],
        )
        boxes[n, YAW] = 0.5 * math.atan2(sin, cos)
        covariances[n, 0, 0] = covariances[n, 1, 1] = track.variance
        n += 1
    return ids[:n], boxes[:n], scores[:n], velocities[:n], coasting[:n], covariances[:n]


class HoldTrack(Tracker[HoldTrackParameters]):
    parameter_type = HoldTrackParameters
    method = "existence from visibility and a detector model learnt online, three motion models"
    citation = "this project"

    def clear(self) -> None:
        self._settings = self.parameters.as_record()
        self._tracks = np.zeros(256, TRACK)
        self._scene = np.zeros(1, SCENE)
        self._count = self._scene["tracks"]

    def update(self, frame: Frame) -> Tracks:
        self._tracks = with_room(self._tracks, self._count.item() + len(frame.detections))
        x, y = (math.nan, math.nan) if frame.sensor is None else frame.sensor[:2]
        state = (self._tracks, self._scene, self._settings)
        return Tracks(*_step(*state, frame.detections, frame.dt, float(x), float(y)))
