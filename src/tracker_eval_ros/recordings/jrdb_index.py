"""JRDB's tracking benchmark names a file by its sequence's place in the split."""

TRAIN = (
    "bytes-cafe-2019-02-07_0",
    "clark-center-2019-02-28_0",
    "clark-center-2019-02-28_1",
    "clark-center-intersection-2019-02-28_0",
    "cubberly-auditorium-2019-04-22_0",
    "forbes-cafe-2019-01-22_0",
    "gates-159-group-meeting-2019-04-03_0",
    "gates-ai-lab-2019-02-08_0",
    "gates-basement-elevators-2019-01-17_1",
    "gates-to-clark-2019-02-28_1",
    "hewlett-packard-intersection-2019-01-24_0",
    "huang-2-2019-01-25_0",
    "huang-basement-2019-01-25_0",
    "huang-lane-2019-02-12_0",
    "jordan-hall-2019-04-22_0",
    "memorial-court-2019-03-16_0",
    "meyer-green-2019-03-16_0",
    "nvidia-aud-2019-04-18_0",
    "packard-poster-session-2019-03-20_0",
    "packard-poster-session-2019-03-20_1",
    "packard-poster-session-2019-03-20_2",
    "stlc-111-2019-04-19_0",
    "svl-meeting-gates-2-2019-04-08_0",
    "svl-meeting-gates-2-2019-04-08_1",
    "tressider-2019-03-16_0",
    "tressider-2019-03-16_1",
    "tressider-2019-04-26_2",
)
TEST = (
    "cubberly-auditorium-2019-04-22_1",
    "discovery-walk-2019-02-28_0",
    "discovery-walk-2019-02-28_1",
    "food-trucks-2019-02-12_0",
    "gates-ai-lab-2019-04-17_0",
    "gates-basement-elevators-2019-01-17_0",
    "gates-foyer-2019-01-17_0",
    "gates-to-clark-2019-02-28_0",
    "hewlett-class-2019-01-23_0",
    "hewlett-class-2019-01-23_1",
    "huang-2-2019-01-25_1",
    "huang-intersection-2019-01-22_0",
    "indoor-coupa-cafe-2019-02-06_0",
    "lomita-serra-intersection-2019-01-30_0",
    "meyer-green-2019-03-16_1",
    "nvidia-aud-2019-01-25_0",
    "nvidia-aud-2019-04-18_1",
    "nvidia-aud-2019-04-18_2",
    "outdoor-coupa-cafe-2019-02-06_0",
    "quarry-road-2019-02-28_0",
    "serra-street-2019-01-30_0",
    "stlc-111-2019-04-19_1",
    "stlc-111-2019-04-19_2",
    "tressider-2019-03-16_2",
    "tressider-2019-04-26_0",
    "tressider-2019-04-26_1",
    "tressider-2019-04-26_3",
)


def index_name(sequence: str) -> str | None:
    """ "0007" for the eighth sequence of either split; None for one that is not JRDB's."""
    for split in (TRAIN, TEST):
        if sequence in split:
            return f"{split.index(sequence):04d}"
    return None
