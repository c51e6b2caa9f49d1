import os
import socket
import subprocess
import sys
import time

import pytest

import sideband as api
from sideband.errors import InputError
from sideband.training import engine, workers

distributed = pytest.importorskip("distributed")


def local_cluster(folder, **options):
    return distributed.LocalCluster(
        host="127.0.0.1",
        threads_per_worker=1,
        protocol="tcp://",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=folder,
        **options,
    )


def test_a_study_outlives_one_of_two_workers(motors, recipe, tmp_path, monkeypatch):
    alone = api.study(motors, tmp_path / "alone", recipe=recipe(), jobs=1).model
    search, died = engine.search, tmp_path / "died"

    def kills_its_worker_once(*task):
        try:
            died.touch(exist_ok=False)
        except FileExistsError:
            return search(*task)
        os._exit(9)

    monkeypatch.setattr(engine, "search", kills_its_worker_once)
    with local_cluster(tmp_path, n_workers=2) as cluster:
        address = cluster.scheduler_address
        shared = api.study(motors, tmp_path / "shared", recipe=recipe(), scheduler=address).model
    assert died.exists()
    assert (shared.digest, shared.card["confusion"]) == (alone.digest, alone.card["confusion"])


def test_a_study_that_loses_every_worker_says_so_and_resumes(motors, recipe, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "NO_WORKERS_S", 0.1)
    search, first, searches = engine.search, tmp_path / "first", tmp_path / "study" / "searches"

    def kills_its_worker_once_a_search_is_kept(*task):
        if not first.exists():
            first.touch()
            return search(*task)
        while not any(searches.glob("*.json")):
            time.sleep(0.01)
        os._exit(9)

    monkeypatch.setattr(engine, "search", kills_its_worker_once_a_search_is_kept)
    given = {"dataset": motors, "out": searches.parent, "recipe": recipe()}
    with local_cluster(tmp_path, n_workers=0) as cluster:
        command = "-m", "distributed.cli.dask_worker", cluster.scheduler_address, "--nthreads", "1"
        options = "--no-nanny", "--no-dashboard", "--host", "127.0.0.1"
        worker = subprocess.Popen(
            [sys.executable, *command, *options, "--local-directory", tmp_path]
        )
        try:
            cluster.wait_for_workers(1, timeout=120)
            with pytest.raises(InputError, match=r"no worker for 0\.1 s: start some"):
                api.study(**given, scheduler=cluster.scheduler_address)
        finally:
            worker.kill()
            worker.wait()
    searched = []
    monkeypatch.setattr(engine, "search", lambda *task: searched.append(1) or search(*task))
    assert api.study(**given, jobs=1).model.card["balanced_accuracy"] == 1
    assert len(searched) == 3  # of the final search and three folds


def test_a_scheduler_that_is_lost_is_named(tmp_path):
    with local_cluster(tmp_path, n_workers=1, processes=False) as cluster:
        sleeps = workers.Workers(scheduler=cluster.scheduler_address)
        results = sleeps.run(time.sleep, [(0.05,)] * 500)
        next(results)
    with pytest.raises(InputError, match="was lost"):
        list(results)


def test_a_scheduler_that_does_not_answer_is_named(motors, recipe, tmp_path, monkeypatch):
    monkeypatch.setattr(workers, "CONNECT_TIMEOUT_S", 0.2)
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        address = f"tcp://127.0.0.1:{deaf.getsockname()[1]}"
        with pytest.raises(InputError, match=f"no Dask scheduler answers at {address}"):
            api.study(motors, tmp_path / "study", recipe=recipe(), scheduler=address)
