# constant acceleration, assignment on distance, life cycle by decaying confidence
# Benbarka, Schröder and Zell, arXiv 2107.04327
/**:
  ros__parameters:
    tracker: "cbmot"
    reset_after_stall_s: 10.0  # s: a longer pause between stamps clears all tracks
    reset_after_jump_s: 1.0    # s: a stamp further back than this clears all tracks
    gate_m: 0.7                # m: largest planar distance of a match
    decay_per_s: 0.4           # 1/s: confidence lost per second
    coast_confidence: 0.8      # an unmatched track is published above this
    birth_score: 0.15          # least score to be published at birth
    max_misses: 31             # frames: misses in a row that end a track
    measurement_noise: 1.0     # m²: variance of a detected position
    process_noise: 1.0         # m²: process noise of every entry, per frame
