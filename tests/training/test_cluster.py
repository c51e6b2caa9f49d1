import os
import socket
import time

import pytest

import sideband as api
from sideband.errors import InputError
from sideband.training import engine, workers

distributed = pytest.importorskip("distributed")


def test_a_study_outlives_one_of_two_workers(motors, recipe, tmp_path, monkeypatch):
    alone = api.study(motors, tmp_path / "alone", recipe=recipe(), jobs=1).model
    search, died = engine.search, tmp_path / "died"

    def kills_its_worker_once(task):
        try:
            died.touch(exist_ok=False)
        except FileExistsError:
            return search(task)
        os._exit(9)

    monkeypatch.setattr(engine, "search", kills_its_worker_once)
    cluster = distributed.LocalCluster(
        host="127.0.0.1",
        n_workers=2,
        threads_per_worker=1,
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path,
    )
    with cluster:
        address = cluster.scheduler_address
        shared = api.study(motors, tmp_path / "shared", recipe=recipe(), scheduler=address).model
    assert died.exists()
    assert (shared.digest, shared.card["confusion"]) == (alone.digest, alone.card["confusion"])


def test_a_scheduler_that_is_lost_is_named(tmp_path):
    cluster = distributed.LocalCluster(
        host="127.0.0.1",
        n_workers=1,
        threads_per_worker=1,
        processes=False,
        protocol="tcp://",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        local_directory=tmp_path,
    )
    with cluster:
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
