"""HILOMOT on 50 million rows of Parquet, with two Dask workers of 1 GB, one of which is killed
midway.

It writes 1.3 GB to a temporary folder.
"""

import argparse
import os
import signal
import tempfile
import threading
import time
from pathlib import Path

import dask.dataframe as dd
import pandas as pd
from distributed import Client, LocalCluster
from figures import print_table, timed
from problems import ridges, rmse

import lmnet

FILE_ROWS, N_INPUTS = 500_000, 5


def table(number):
    X, y = ridges(FILE_ROWS, N_INPUTS, 10 + 2 * number)
    return pd.DataFrame(X).add_prefix("x").assign(y=y).astype("float32")


def kill_one(client, after_tasks, killed):
    while (
        sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values()) < after_tasks
    ):
        time.sleep(0.5)
    os.kill(min(client.run(os.getpid).values()), signal.SIGKILL)
    killed.set()


def rows(folder, n_files):
    X_test, y_test = ridges(1_000_000, N_INPUTS, 5)
    some = pd.concat([table(0), table(1)])
    model, seconds = timed(
        lambda: lmnet.HilomotRegressor(32).fit(some.drop(columns="y"), some["y"])
    )
    yield "1,000,000 in memory", seconds, f"{rmse(y_test, model.predict(X_test)):.5f}", ""
    for number in range(n_files):
        table(number).to_parquet(Path(folder, f"{number:04}.parquet"))
    options = {
        "threads_per_worker": 1,
        "memory_limit": "1GB",
        "host": "127.0.0.1",
        "dashboard_address": None,
    }
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        frame, killed = dd.read_parquet(folder), threading.Event()
        threading.Thread(target=kill_one, args=(client, 9 * n_files, killed), daemon=True).start()
        model, seconds = timed(
            lambda: lmnet.HilomotRegressor(32).fit(frame.drop(columns="y"), frame["y"])
        )
    count = model.network_.members[0].mass.sum()
    yield (
        f"{count:,.0f} on the cluster",
        seconds,
        f"{rmse(y_test, model.predict(X_test)):.5f}",
        killed.is_set(),
    )


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--files", type=int, default=100, help="of 500,000 rows each")
    with tempfile.TemporaryDirectory() as scratch:
        print_table(
            ["Rows", "Seconds", "Test RMSE", "A worker was killed"],
            rows(scratch, parser.parse_args().files),
        )
