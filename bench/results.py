"""What a workload is given, and what it yields."""

import statistics
import tempfile
import time
from dataclasses import dataclass, field
from enum import Enum
from pathlib import Path

from servers import Word, run


@dataclass
class Settings:
    scale: float
    runs: int
    peers: bool
    indexes: bool
    greenplum: int | None
    pg_chameleon: Path | None
    rds_dbsync: Path | None

    def scaled(self, count: int) -> int:
        return max(round(count * self.scale), min(count, 20))


class Role(Enum):
    PRODUCT = "binlogsync"
    PEER = "peer"
    LIMIT = "the database alone"


@dataclass
class Timing:
    seconds: float
    peak_megabytes: dict[str, float] = field(default_factory=dict)


@dataclass
class Result:
    """Those that follow one of binlogsync's are compared with it."""

    work: str
    tool: str
    role: Role
    figure: str
    speed: float  # Higher is better; ratios are taken from it.
    unit: str = ""  # Of `speed`, if it is a rate.
    peak_megabytes: dict[str, float] = field(default_factory=dict)


def timed(name: str, *words: Word) -> Timing:
    """Runs a command to its end. The peak is that of its largest process."""
    with tempfile.NamedTemporaryFile("r") as report:
        start = time.monotonic()
        run("/usr/bin/time", "--format=%M", f"--output={report.name}", *words)
        return Timing(time.monotonic() - start, {name: int(report.read()) / 1024})


@dataclass
class Work:
    """What each tool of a workload has to get through."""

    name: str
    count: int
    unit: str

    def result(self, tool: str, role: Role, timings: list[Timing]) -> Result:
        seconds = [timing.seconds for timing in timings]
        rate = self.count / statistics.median(seconds)
        spread = f"{min(seconds):.2f} to {max(seconds):.2f}" if len(seconds) > 1 else f"{seconds[0]:.2f}"
        peaks = {name: max(timing.peak_megabytes[name] for timing in timings) for name in timings[0].peak_megabytes}
        return Result(self.name, tool, role, f"{rate:,.0f} {self.unit}/s ({spread} s)", rate, self.unit, peaks)
