# three motion models; existence from occlusion and a detector model learnt online
# this project, docs/holdtrack.md
/**:
  ros__parameters:
    tracker: "holdtrack"
    reset_after_stall_s: 10.0    # s: a longer pause between stamps clears all tracks
    reset_after_jump_s: 1.0      # s: a stamp further back than this clears all tracks
    min_existence: 0.25          # 
    min_on_target: 0.39          # 
    target_radius_m: 0.28        # 
    always_publish_after_s: 0.5  # 
    memory_s: 6.0                # 
    standing_noise: 0.05         # 
    walking_noise: 0.125         # 
    turning_noise: 0.42          # 
    standing_s: 7.0              # 
    walking_s: 25.0              # 
    turning_s: 1.5               # 
    stop_share: 0.2              # 
    born_standing: 0.3           # 
    born_speed: 0.8              # 
    drift_ratio: 1.7             # 
    drift_s: 0.24                # 
    white_ratio: 0.35            # 
    noise_power: 0.3             # 
    odometry_noise: 0.01         # 
    birth_density: 0.1           # 
    shape_weight: 0.8            # 
    spread_gain: 1.5             # 
    size_noise: 0.008            # 
    bottom_noise: 0.015          # 
    yaw_noise: 0.2               # 
    heading_weight: 10.0         # 
    axis_weight: 1.0             # 
    companion_rate: 3.0          # 
    companion_m: 1.0             # 
    companion_m_s: 0.25          # 
    body_radius_m: 0.25          # 
    blind_sector_deg: 90.0       # 
    learn_detector: true         # 
    any_weight: 0.02             # 
    streak_s: 0.56               # 
    stander_weight: 0.37         # 
    birth_odds: 2.0              # 
    birth_gain: 1.0              # 
    shade_gain: 1.0              # 
    hit_odds: 40.0               # 
    hit_gain: 1.3                # 
    walk_gain: 0.7               # 
    evidence_s: 0.5              # 
    miss_gain: 3.0               # 
    weak_gain: 0.7               # 
    weak_hit_gain: 0.7           # 
    clutter_gain: 0.7            # 
    clutter_hit_gain: 0.7        # 
    proven: 2.5                  # 
    trusted: 0.7                 # 
    leave_rate: 0.05             # 
    hidden_leave_rate: 0.025     # 
    ghost_leave_rate: 0.4        # 
    prior_hits: 400.0            # 
    prior_returns: 40.0          # 
    miss_view: 0.05              # 
    miss_hidden: 0.5             # 
    return_view: 10.0            # 
    return_hidden: 2.2           # 
    return_s: 0.3                # 
    forget_below: 0.012          # 
