# constant velocity, two-pass association, coasting as long as predictions were good
# Wojcikiewicz and Paez-Granados, arXiv 2610.01682
/**:
  ros__parameters:
    tracker: "pedreftrack"
    reset_after_stall_s: 10.0                    # s: a longer pause between stamps clears all tracks
    reset_after_jump_s: 1.0                      # s: a stamp further back than this clears all tracks
    dist_gate_m: 0.4                             # m: smallest association gate
    kf_max_gate_m: 1.0                           # m: largest association gate
    z_gate_m: 0.5                                # m: vertical gate; off at 0 or below
    assoc_iou_first_pass_thr: 0.33               # least footprint IoU in the first pass
    confirmation_target_s: 0.25                  # s: support after which the lowest score confirms
    confirmation_one_hit_score: 0.95             # score that confirms at once
    confirmation_min_score: 0.5                  # lowest mean score that ever confirms
    tentative_max_gap_s: 0.5                     # s: gap that ends an unconfirmed track
    motion_robustness_history_s: 1.0             # s: long window of prediction errors
    motion_robustness_immediate_history_s: 0.25  # s: short window of prediction errors
    motion_error_free_m: 0.05                    # m: prediction error that costs no coasting time
    motion_error_half_decay_m: 0.038             # m: further error that halves extra coasting
    T_out_min_s: 0.5                             # s: shortest coasting time
    T_out_max_s: 2.0                             # s: longest coasting time
    T_reid_base_s: 2.5                           # s: a moving track is kept this long
    T_reid_static_s: 5.0                         # s: a static track is kept this long
