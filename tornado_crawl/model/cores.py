"""How many cores this process can keep busy. A container may see far more than it is granted."""

import contextlib
import math
import os
import sys
from collections.abc import Iterator
from pathlib import Path


def usable_cores() -> int:
    if sys.platform != "linux":
        return os.cpu_count() or 1
    return min([len(os.sched_getaffinity(0)), *quotas(Path("/"))])


def quotas(root: Path) -> Iterator[int]:
    """Yield the cores that our control group is limited to, and those of the groups above it."""
    for folder in _control_groups(root):
        # Version 2 of cgroups has both numbers in one file. "max" and -1 mean no limit.
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):
            with contextlib.suppress(OSError, ValueError):
                text = " ".join((folder / name).read_text() for name in names)
                allowed, period = map(int, text.split())
                if allowed > 0:
                    yield math.ceil(allowed / period)


def _control_groups(root: Path) -> Iterator[Path]:
    with contextlib.suppress(OSError):
        for line in os.fsdecode((root / "proc/self/cgroup").read_bytes()).splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                group = Path(name.lstrip("/"))
                for each in (group, *group.parents):
                    yield root / "sys/fs/cgroup" / controllers / each
