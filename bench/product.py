"""binlogsync, run as its users run it."""

import json
import os
import re
import signal
import subprocess
import time
from pathlib import Path
from typing import Any

from results import Timing, timed
from servers import Source, Workspace

PROGRAMS = Path(os.environ.get("BINLOGSYNC_BIN") or Path(__file__).resolve().parent.parent / "build/bin")
DAEMONS = ["binlog_miner", "binlog_loader"]
PATIENCE_SECONDS = 3600


class Pipeline(Workspace):
    """From `sbtest`, with default settings but for those of `target`, and so with a private staging."""

    def __init__(self, source: Source, **target: Any) -> None:
        super().__init__(signal.SIGTERM)
        self._config = self.folder / "binlogsync.yaml"
        self._config.write_text(json.dumps({"state_directory": "state", "source": {"url": source.url}, "target": target}))

    def command(self, *words: str) -> Timing:
        return timed("binlogsync", PROGRAMS / "binlogsync", *words, "-c", self._config)

    def output(self, *words: str) -> str:
        return subprocess.check_output([PROGRAMS / "binlogsync", *words, "-c", self._config], text=True)

    def start(self, program: str, *words: str) -> None:
        self.spawn(PROGRAMS / program, *words, "-c", self._config)

    def start_daemons(self) -> None:
        for daemon in DAEMONS:
            self.start(daemon)

    def catch_up(self) -> Timing:
        """Starts the daemons, and leaves them running."""
        start = time.monotonic()
        self.start_daemons()
        try:
            self.command("wait", "--timeout", str(PATIENCE_SECONDS))
        except RuntimeError as error:
            error.add_note(self.log.read_text()[-2000:])
            raise
        return Timing(time.monotonic() - start, self.peak_megabytes())

    def peak_megabytes(self) -> dict[str, float]:
        statuses = (Path(f"/proc/{process.pid}/status").read_text() for process in self.processes)
        return {name: int(re.findall(r"VmHWM:\s*(\d+)", status)[0]) / 1024 for name, status in zip(DAEMONS, statuses)}

    def cpu_seconds(self) -> dict[str, float]:
        # Linux numbers a process's CPU clock by its id.
        return {name: time.clock_gettime(~process.pid << 3 | 2) for name, process in zip(DAEMONS, self.processes)}
