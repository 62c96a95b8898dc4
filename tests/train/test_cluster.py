"""The same jobs on a real Dask scheduler and two worker processes, on loopback."""

import json
import os
import signal

import numpy as np
import pytest
from distributed import Client, LocalCluster

from doi_core import Policy
from doi_train.cli import main
from doi_train.jobs import executor_for
from doi_train.solver import Problem, solve


@pytest.fixture(scope="module")
def cluster():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster:
        yield cluster


def test_evaluation_is_equal(cluster, capsys):
    command = ["evaluate", "mip", "--count", "20", "--json", "--no-optimum"]
    results = []
    for extra in ([], ["--scheduler", cluster.scheduler_address]):
        assert main(command + extra) == 0
        results.append(json.loads(capsys.readouterr().out))
    assert results[0] == results[1]
    assert any(key.startswith("run") for key in cluster.scheduler.task_prefixes)


def test_a_comparison_is_equal(cluster, capsys, tmp_path):
    command = ["compare", "crane", "--methods", "lqr", "--policy", "crane", "--count", "6"]
    tables = []
    for extra in (["--scheduler", cluster.scheduler_address], []):
        assert main([*command, "--out", str(tmp_path), *extra]) == 0
        tables.append(capsys.readouterr().out.partition("\nTime")[0].partition("\nCost")[2])
    assert "\ncrane " in tables[0]
    assert tables[0] == tables[1]


def test_nothing_is_lost_when_a_worker_is_killed(cluster, thesis, cases):
    job = Problem(thesis), cases[:96], Policy.load("mip-thesis")
    with Client(cluster) as client:
        pids = client.run(os.getpid)
    killed = []

    def kill_a_busy_worker(count):
        busy = [address for address, state in cluster.scheduler.workers.items() if state.processing]
        if busy and not killed:
            killed.append(pids[busy[0]])
            os.kill(killed[0], signal.SIGKILL)

    with executor_for(cluster.scheduler_address) as executor:
        remote = solve(
            *job,
            starts=8,
            max_iterations=40,
            retries=0,
            executor=executor,
            progress=kill_a_busy_worker,
        )
    assert killed
    for name, array in solve(*job, starts=8, max_iterations=40, retries=0).arrays().items():
        np.testing.assert_array_equal(getattr(remote, name), array)


def test_a_bad_address_gets_a_message(capsys):
    assert main(["evaluate", "mip", "--scheduler", "nonsense://127.0.0.1"]) == 2
    assert "tcp://HOST:PORT" in capsys.readouterr().err
