"""What a run may take of the machine that it runs on. No version stores these, and no refresh inherits them."""

import os
from contextlib import suppress
from functools import cached_property
from math import ceil
from pathlib import Path

from pydantic import Field

from lexloom.settings.fields import Section

CGROUPS, MEMBERSHIP = Path("/sys/fs/cgroup"), Path("/proc/self/cgroup")


def control_groups(controller: str) -> list[Path]:
    """The folders whose limits bind this process on Linux: its own control group's and those above, in v2 and v1."""
    folders = [CGROUPS, CGROUPS / controller]
    with suppress(OSError):
        for line in MEMBERSHIP.read_text().splitlines():
            _, controllers, path = line.split(":", 2)
            if not controllers or controller in controllers.split(","):
                own = Path(path.lstrip("/"))
                folders += [CGROUPS / (controller if controllers else "") / part for part in (own, *own.parents)]
    return folders


def _cpu_quota(folder: Path) -> int | None:
    for names in ["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]:
        with suppress(OSError, ValueError):  # "max" is no quota
            quota, period = map(int, " ".join((folder / name).read_text() for name in names).split())
            return ceil(quota / period) if quota > 0 else None
    return None


def usable_cores() -> int:
    """A container often sees all its host's cores, but may use only a few at a time."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min([cores or 1, *filter(None, map(_cpu_quota, control_groups("cpu")))])


class Resources(Section):
    threads: int | None = Field(None, ge=1)
    """The most threads to use. The default is one for each core, or as many as a container's CPU quota allows."""
    memory_gb: float | None = Field(None, gt=0)
    """The memory that a run may use, in GB. Counts that do not fit go to disk. By default, a run takes what its
    vocabulary needs plus 0.6 GB for counts, as far as the machine has that."""
    dask_scheduler: str | None = None
    """Read, tokenise and count on the Dask cluster at this address, such as `tcp://10.0.0.5:8786`."""
    alert_url: str | None = Field(None, exclude=True, repr=False)  # It is a secret, so no dump of these has it.
    """The Apprise URL to notify when a version is promoted or held back, or a run fails. It is never recorded. The
    default is `LEXLOOM_ALERT_URL`, and an empty URL turns alerts off."""

    @cached_property
    def thread_count(self) -> int:
        return self.threads or usable_cores()
