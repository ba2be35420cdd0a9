# Limits for `pedeval check RUN --require FILE`. Copy it and set your robot's own.
# docs/ci.md describes the format, and docs/reference.md lists the measures.

trackers: [pedreftrack]  # leave out to check every tracker of the run

limits:
  hota: {min: 25%}
  continuation: {min: 20%}  # a person is still tracked 1.0 s into a detection gap
  continuation@0.5: {min: 45%}
  ghost_load: {max: 10}  # tracks with nobody there, in an average frame
  p99: {max: 50}  # ms

# To refuse regressions, name an earlier run on the same input, here or with --baseline,
# and add max_regression to a limit, as in `hota: {min: 25%, max_regression: 1%}`.
# baseline: ../results/main
