"""Figures, printed beside their targets."""

import re
from pathlib import Path


class Targets:
    def __init__(self):
        self.misses = 0

    def at_most(self, what, figure, target, unit=""):
        self.misses += (is_missed := figure > target)
        verdict = "MISSED" if is_missed else ""
        print(f"{what:52} {figure:8,.1f} {unit:2}  target {target:,} {verdict}", flush=True)


def megabytes_of(process):
    """Resident now. Linux only."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(re.search(r"VmRSS:\s*(\d+)", status)[1]) / 1024
