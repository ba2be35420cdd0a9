# three motion models; existence from occlusion and a detector model learnt online
# this project, docs/holdtrack.md
/**:
  ros__parameters:
    tracker: "holdtrack"
    reset_after_stall_s: 10.0    # s: a longer pause between stamps clears all tracks
    reset_after_jump_s: 1.0      # s: a stamp further back than this clears all tracks
    min_existence: 0.125         # existence at which a track is published
    min_on_target: 0.24          # least chance that a coasting box is on its person
    always_publish_after_s: 0.3  # s: unbroken detections that publish a track whatever their scores
    memory_s: 5.6                # s: an unseen track is kept at most this long
    standing_noise: 0.052        # m/√s: wander of a standing person
    walking_noise: 0.13          # m/s/√s: change of velocity in a steady walk
    turning_noise: 0.35          # m/s/√s: change of velocity in a manoeuvre
    size_noise: 0.007            # m/√s: change of a person's size
    drift_ratio: 1.3             # variance of the detector's drift over its jitter
    birth_density: 0.005         # 1/m²: new tracks expected in a frame
    shape_weight: 1.0            # weight of size and height in matching
    score_weight: 0.9            # weight of a score's rank in existence
    miss_penalty: 1.6            # 1/s: log odds lost while missed in plain view
    leave_rate: 0.015            # 1/s: rate at which people leave
    ghost_leave_rate: 0.33       # 1/s: further rate at which ghosts vanish
    body_radius_m: 0.2           # m: radius that casts a person's shadow
    shadow_pull: 0.45            # how far a miss moves a person into shadow
    blind_sector_deg: 90.0       # °: least empty arc taken as out of view; 360: none
    exit_weight: 0.45            # doubt of an unseen person on untrodden ground
    range_weight: 2.5            # doubt of a detection far beyond the usual range
    odometry_noise: 0.009        # √s: error of the odometry per m/s of the sensor's speed
    box_growth: 0.7              # 1/m: growth of the footprint with doubt of its place
    heading_weight: 1.0          # how far yaw and walking direction correct each other
    companion_rate: 2.0          # 1/s: how fast an unseen person takes up a companion's velocity
    learn_detector: true         # learn the detector's noise, misses and clutter
