"""How many cores this process may use."""

import functools
import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path, PurePosixPath

_MEMBERSHIP = Path("/proc/self/cgroup")
_CGROUPS = Path("/sys/fs/cgroup")


def usable_cores() -> int:
    """Those it may run on, or fewer where a container's CPU quota would throttle that many."""
    affinity = getattr(os, "sched_getaffinity", None)
    cores = len(affinity(0)) if affinity else os.cpu_count() or 1
    return min([cores, *_quotas(_MEMBERSHIP, _CGROUPS)])


@functools.cache
def _quotas(membership: Path, root: Path) -> tuple[int, ...]:
    """In cores, rounded up, of each control group that has one."""
    quotas = []
    for files in _quota_files(membership, root):
        # No limit is written "max" in version 2, and -1 in version 1.
        with suppress(OSError, ValueError):
            quota, period = (int(word) for file in files for word in file.read_bytes().split())
            if quota > 0 and period > 0:
                quotas.append(math.ceil(quota / period))
    return tuple(quotas)


def _quota_files(membership: Path, root: Path) -> Iterator[list[Path]]:
    """Of the process's groups and all above them. A container may see its own as the root."""
    try:
        lines = os.fsdecode(membership.read_bytes()).splitlines()
    except OSError:
        return
    for line in lines:
        controllers, _, name = line.partition(":")[2].partition(":")
        group = PurePosixPath(name.lstrip("/"))
        for each in (group, *group.parents):
            if not controllers:
                yield [root / each / "cpu.max"]
            elif "cpu" in controllers.split(","):
                yield [root / "cpu" / each / f"cpu.cfs_{part}_us" for part in ("quota", "period")]
