# constant-velocity box filter, full assignment on 3D GIoU, hit and miss counts
# Weng, Wang, Held and Kitani, IROS 2020
/**:
  ros__parameters:
    tracker: "ab3dmot"
    reset_after_stall_s: 10.0  # s: a longer pause between stamps clears all tracks
    reset_after_jump_s: 1.0    # s: a stamp further back than this clears all tracks
    min_giou: -0.4             # least 3D GIoU of a match
    min_hits: 3                # frames: detections before a track is published
    max_misses: 15             # frames: misses in a row that end a track
    measurement_noise: 10.0    # m²: variance of each detected box value
    box_noise: 1.0             # m²: process noise of each box value, per frame
    velocity_noise: 0.01       # (m/frame)²: process noise of velocity, per frame
