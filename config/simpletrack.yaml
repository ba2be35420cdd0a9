# constant-velocity box filter, gated assignment on 3D GIoU, long coasting
# Pang, Li and Wang, arXiv 2111.09621
/**:
  ros__parameters:
    tracker: "simpletrack"
    reset_after_stall_s: 10.0  # s: a longer pause between stamps clears all tracks
    reset_after_jump_s: 1.0    # s: a stamp further back than this clears all tracks
    min_score: 0.5             # least detection score
    min_giou: -0.1             # least 3D GIoU of a match
    min_hits: 3                # frames: detections before a track is published
    max_misses: 27             # frames: misses in a row that end a track
    measurement_noise: 1.0     # m²: variance of each detected box value
    process_noise: 1.0         # m²: process noise of every entry, once per match
