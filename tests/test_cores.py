"""A container's quota, and not its host's cores, sets the number of tabs and children."""

import pytest

from tornado_crawl.model.cores import quotas

V1 = {"cpu,cpuacct/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "100000 100000\n"}, [1]),
        ("0::/", {"cpu.max": "max 100000\n"}, []),
        ("0::/a/b", {"a/b/cpu.max": "250000 100000\n", "a/cpu.max": "50000 100000\n"}, [3, 1]),
        # Docker mounts a container's own group as the top one.
        ("3:cpu,cpuacct:/docker/1f", V1 | {"cpu,cpuacct/cpu.cfs_quota_us": "200000\n"}, [2]),
        ("3:cpu,cpuacct:/", V1 | {"cpu,cpuacct/cpu.cfs_quota_us": "-1\n"}, []),
        ("4:cpuset:/", {"cpuset/cpu.max": "100000 100000\n"}, []),
    ],
)
def test_the_quotas_of_both_versions_of_cgroups_are_read(tmp_path, groups, files, expected):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": f"9:memory:/\n{groups}\n"}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(quotas(tmp_path)) == expected
