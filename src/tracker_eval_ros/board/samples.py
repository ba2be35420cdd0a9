"""One reading of the board, and files of them as JSON lines."""

from contextlib import suppress
from pathlib import Path

import msgspec

TOTAL_RAIL = "VDD_IN"
# AGX Orin has no rail for the whole module. Its other rails are parts of these three.
AGX_RAILS = ("VDD_GPU_SOC", "VDD_CPU_CV", "VIN_SYS_5V0")


class Sample(msgspec.Struct, omit_defaults=True):
    """Whatever the board does not give is left empty."""

    time_ns: int  # on the wall clock, as the `time_ns` column of a run's steps
    temperature_c: dict[str, float] = {}  # by thermal zone
    cpu_mhz: dict[str, float] = {}  # by core number
    power_w: dict[str, float] = {}  # by rail
    gpu_percent: float | None = None
    throttling: list[str] = []  # its causes

    @property
    def hottest_c(self) -> float | None:
        return max(self.temperature_c.values(), default=None)

    @property
    def fastest_mhz(self) -> float | None:
        return max(self.cpu_mhz.values(), default=None)

    @property
    def total_w(self) -> float | None:
        if TOTAL_RAIL in self.power_w:
            return self.power_w[TOTAL_RAIL]
        known = all(rail in self.power_w for rail in AGX_RAILS)
        return sum(self.power_w[rail] for rail in AGX_RAILS) if known else None


def append_samples(path: Path, samples: list[Sample]) -> None:
    path.parent.mkdir(exist_ok=True)
    with path.open("ab") as stream:
        stream.write(msgspec.json.Encoder().encode_lines(samples))


def read_samples(folder: Path) -> list[Sample]:
    """All that a run's telemetry folder holds, in order of time, bar lines that a crash cut off."""
    samples, decoder = [], msgspec.json.Decoder(Sample)
    for path in folder.glob("*.jsonl"):
        for line in path.read_bytes().splitlines():
            with suppress(msgspec.DecodeError):
                samples.append(decoder.decode(line))
    return sorted(samples, key=lambda sample: sample.time_ns)
