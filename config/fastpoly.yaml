# constant velocity, two passes on axis-aligned GIoU, short coasting and long memory
# Li, Liu, Wu, Wu, Zhao and Gao, IEEE RA-L 2024, arXiv 2403.13443
/**:
  ros__parameters:
    tracker: "fastpoly"
    reset_after_stall_s: 10.0  # s: a longer pause between stamps clears all tracks
    reset_after_jump_s: 1.0    # s: a stamp further back than this clears all tracks
    first_cost_limit: 1.15     # limit on 1 − aligned GIoU in the first pass
    gate_m: 1.5                # m: limit on centre distance in the first pass
    second_cost_limit: 1.05    # limit on 1 − aligned GIoU in the second pass
    confidence_decay: 0.97     # share of confidence kept per frame
    min_mean_confidence: 0.08  # a lower lifetime mean of confidence ends a track
    max_misses: 40             # frames: misses in a row that end a track
    coast_frames: 5            # frames: misses in a row that are published
