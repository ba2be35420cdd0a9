# Poisson multi-Bernoulli mixture filter, constant velocity, two global hypotheses
# Liu, Bai, Xia, Huang, Zhu and Han, IEEE T-IV 2023, arXiv 2206.10255
/**:
  ros__parameters:
    tracker: "gnnpmb"
    reset_after_stall_s: 10.0       # s: a longer pause between stamps clears all tracks
    reset_after_jump_s: 1.0         # s: a stamp further back than this clears all tracks
    seed: 0                         # seed of the birth components' random offsets
    survival_probability: 0.993184  # chance that a person stays for another frame
    detection_probability: 0.5      # chance that a person is detected
    clutter_density: 0.0005         # 1/m²: false detections per frame
    birth_weight: 0.03              # weight of a new birth component
    gate: 9.2                       # limit on the squared Mahalanobis distance
    max_hypotheses: 2               # global hypotheses kept
    min_birth_weight: 0.001         # a lighter birth component is dropped
    min_existence: 0.001            # a less likely track is dropped
    publish_existence: 0.75         # a more likely track is published
    publish_existence_empty: 0.5    # the same in a frame without detections
