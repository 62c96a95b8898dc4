"""Keeps the tests' ROS traffic on this machine and away from anyone else's."""

import os

import pytest
from filelock import FileLock, Timeout
from platformdirs import user_cache_path

DOMAINS = range(215, 233)  # valid on Linux, and above the ones that people pick


@pytest.fixture(scope="session", autouse=True)
def domain(tmp_path_factory):
    """A ROS domain that no other run of these tests is using, set in the environment."""
    for number in DOMAINS:
        lock = FileLock(user_cache_path("doi", ensure_exists=True) / f"domain-{number}.lock")
        try:
            lock.acquire(blocking=False)
        except Timeout:
            continue
        os.environ["ROS_DOMAIN_ID"] = str(number)
        os.environ.setdefault("ROS_AUTOMATIC_DISCOVERY_RANGE", "LOCALHOST")
        os.environ["ROS_LOG_DIR"] = str(tmp_path_factory.mktemp("ros_log"))
        yield number
        lock.release()
        return
    pytest.fail(f"other test runs hold all of the ROS domains {DOMAINS}")
