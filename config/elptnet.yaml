# constant acceleration, greedy matching on weighted distance; boxes only, no network
# Guang, Cao, Song and Liu, IROS 2025
/**:
  ros__parameters:
    tracker: "elptnet"
    reset_after_stall_s: 10.0  # s: a longer pause between stamps clears all tracks
    reset_after_jump_s: 1.0    # s: a stamp further back than this clears all tracks
    min_score: 0.5             # least detection score
    publish_score: 0.6         # least score of a published track's last detection
    max_cost: 0.2              # m: limit on distance times the track's weight
    max_misses: 16             # frames: misses in a row that end a track
    max_misses_new: 2          # frames: the same for a track with one detection
    coast_s: 0.5               # s: an unmatched track is published this long
    measurement_noise: 0.001   # m²: variance of each detected box value
    process_noise: 100.0       # m²: process noise of every entry, per frame
