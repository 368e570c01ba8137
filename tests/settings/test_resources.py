import os

import pytest

from lexloom.settings import check_resources, resources

from support.corpora import save


@pytest.mark.parametrize(
    ("membership", "files", "threads"),
    [
        ("0::/", {"cpu.max": "250000 100000"}, 3),
        ("0::/", {"cpu.max": "max 100000"}, 64),
        ("0::/pod/job", {"pod/cpu.max": "400000 100000", "pod/job/cpu.max": "max 100000"}, 4),
        ("4:cpu,cpuacct:/job", {"cpu/job/cpu.cfs_quota_us": "50000", "cpu/job/cpu.cfs_period_us": "100000"}, 1),
        ("4:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 64),
    ],
)
def test_a_containers_cpu_quota_limits_the_threads(tmp_path, monkeypatch, membership, files, threads):
    for name, content in files.items():
        save(tmp_path / name, f"{content}\n")
    monkeypatch.setattr(resources, "CGROUPS", tmp_path)
    monkeypatch.setattr(resources, "MEMBERSHIP", save(tmp_path / "own", f"{membership}\n"))
    monkeypatch.setattr(os, "sched_getaffinity", lambda process: range(64), raising=False)
    assert check_resources(None).thread_count == threads
    assert check_resources({"threads": 5, "dim": 3}).thread_count == 5
