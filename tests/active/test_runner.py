import os
import subprocess
import sys
import threading
import time
from concurrent.futures import BrokenExecutor, Executor, Future, ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

import lmnet
from lmnet import ActiveLearner

LINE = [(-0.5, 0.5)]
GRID = np.linspace(-0.5, 0.5, 2001)[:, None]


def wave(x):
    return np.sin(10 * np.pi * np.sin(np.pi * x[..., 0] ** 3) * (x[..., 0] + 0.5))


def learner_of(**options):
    return ActiveLearner(LINE, lmnet.HilomotRegressor(max_models=20), **options)


@pytest.mark.parametrize("regressor", [lmnet.FractalRegressor(), lmnet.LMNRegressor(max_models=20)])
def test_a_confirmed_tolerance_holds_on_unseen_points(regressor, tmp_path):
    def run(f):
        learner = ActiveLearner(LINE, regressor, checkpoint=tmp_path / "log")
        return learner.run(f, tolerance=0.1, verbose=False)

    learner = run(wave)
    assert "confirmed" in learner.stopped_
    assert len(learner.X_) < 300
    assert len(learner.pending_) == 0
    assert np.abs(learner.model_.predict(GRID) - wave(GRID)).max() < 0.1
    assert_array_equal(run(lambda x: 1 / 0).model_.predict(GRID), learner.model_.predict(GRID))


def test_a_tolerance_below_the_noise_is_never_confirmed():
    rng = np.random.default_rng(0)
    with pytest.warns(UserWarning, match="not confirmed"):
        learner = learner_of().run(lambda x: rng.normal(), 60, tolerance=0.1, verbose=False)
    assert len(learner.X_) == 60


def test_the_budget_counts_asked_points_over_all_runs(capsys):
    learner = learner_of().tell(GRID[::100], wave(GRID[::100]))
    assert len(learner.run(wave, 10).X_) == 31
    assert len(learner.run(wave, 15).X_) == 36
    assert "15 of 15 points" in capsys.readouterr().err


def test_all_workers_of_a_pool_are_busy():
    together = threading.Barrier(3, timeout=20)
    with ThreadPoolExecutor(3) as pool:
        learner = learner_of().run(
            lambda x: 0 * together.wait() + wave(x), 24, executor=pool, verbose=False
        )
    assert_array_equal(learner.y_, wave(learner.X_))
    assert len(learner.X_) == 24


def test_dask():
    from distributed import Client

    def f(x):
        return 1 / 0 if x[0] > 0.4 else x[0]

    with Client(
        processes=False,
        n_workers=1,
        dashboard_address="127.0.0.1:0",
        host="127.0.0.1",
        protocol="tcp://",
    ) as client:
        learner = learner_of().run(f, 20, executor=client.get_executor(), verbose=False)
    assert len(learner.X_) + len(learner.failed_) == 20
    assert "ZeroDivisionError" in learner.errors_[0]


@pytest.mark.parametrize("budget", [5, 500])
def test_a_function_that_always_fails_stops_the_run_and_poisons_nothing(budget, tmp_path):
    calls = []
    with pytest.raises(KeyError, match="licence"):
        learner_of(checkpoint=tmp_path / "log").run(
            lambda x: calls.append(x) or {}["licence"], budget, verbose=False
        )
    assert len(calls) == min(budget, 25)
    mended = learner_of(checkpoint=tmp_path / "log").run(wave, 5, verbose=False)
    assert (len(mended.X_), len(mended.failed_)) == (5, 0)


def test_a_function_that_returns_nothing_says_so():
    with pytest.raises(RuntimeError, match="NaN or nothing"):
        learner_of().run(lambda x: None, 5, verbose=False)


def test_a_broken_pool_is_not_a_failed_point():
    class Broken(Executor):
        def submit(self, *_):
            future = Future()
            future.set_exception(BrokenExecutor())
            return future

    learner = learner_of()
    with pytest.raises(BrokenExecutor):
        learner.run(wave, 5, executor=Broken(), verbose=False)
    assert (len(learner.failed_), len(learner.pending_)) == (0, 5)


def test_an_interrupted_run_goes_on_where_it_was():
    learner, calls = learner_of(), []

    def f(x):
        calls.append(x[0])
        if len(calls) == 4:
            raise KeyboardInterrupt
        return wave(x)

    with pytest.raises(KeyboardInterrupt):
        learner.run(f, 12, verbose=False)
    assert len(learner.run(f, 12, verbose=False).X_) == 12
    assert calls[4] == calls[3]


KILLED = """
import sys, time, lmnet
def f(x):
    print(x[0], flush=True)
    time.sleep(0.01)
    return x[0] ** 2
lmnet.ActiveLearner([(-0.5, 0.5)], lmnet.HilomotRegressor(2), checkpoint=sys.argv[1]).run(f, 1000)
"""


def test_a_killed_run_keeps_every_result(tmp_path):
    with subprocess.Popen(
        [sys.executable, "-c", KILLED, tmp_path / "log"], stdout=subprocess.PIPE
    ) as child:
        started = [float(child.stdout.readline()) for _ in range(15)]
        time.sleep(0.005)
        child.kill()
    learner = learner_of(checkpoint=tmp_path / "log")
    assert learner.X_[:14, 0].tolist() == started[:14]
    assert len(learner.run(lambda x: x[0] ** 2, 30, verbose=False).X_) == 30


@given(st.floats(0, 1))
def test_a_checkpoint_that_is_cut_anywhere_resumes(tmp_path_factory, share):
    path = tmp_path_factory.mktemp("cut") / "log"
    learner_of(checkpoint=path).run(
        lambda x: {"a}": x[0]} if x[0] > 0 else {}["{}"], 6, verbose=False
    )
    content = path.read_bytes()
    header = content.index(b"\n")
    os.truncate(path, cut := header + int(share * (len(content) - header)))
    whole = sum(b"told" in line for line in content[: cut + 1].split(b"\n")[:-1])
    learner_of(checkpoint=path).tell([0.25], {"a}": 7.0})
    learner = learner_of(checkpoint=path)
    assert len(learner.X_) + len(learner.failed_) == whole + 1


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x,y\n1,2\n", "not an lmnet checkpoint"),
        ('{"format":"lmnet-learner","version":2}', "upgrade"),
        ('{"format":"lmnet-learner","version":1,"inputs":["a"]}', "for the inputs"),
        ('{"format":"lmnet-learner","version":1,"inputs":["x0"]}\n{"event":"told"}', "line 2"),
    ],
)
def test_another_file_is_refused_and_left_alone(content, message, tmp_path):
    (path := tmp_path / "log").write_text(content)
    with pytest.raises(ValueError, match=message):
        learner_of(checkpoint=path)
    assert path.read_text() == content


def test_an_outage_at_the_end_of_a_run_spends_no_budget():
    learner, calls = learner_of(), []
    with pytest.raises(KeyError, match="licence"):
        learner.run(
            lambda x: calls.append(x) or (wave(x) if len(calls) <= 20 else {}["licence"]),
            32,
            verbose=False,
        )
    assert (len(learner.X_), len(learner.failed_)) == (20, 0)
    assert len(learner.run(wave, 32, verbose=False).X_) == 32


def test_pending_points_obey_the_limits_of_today(tmp_path):
    learner_of(checkpoint=tmp_path / "log").ask(12)
    learner = ActiveLearner([(0, 0.5)], feasible=lambda x: x[0] < 0.3, checkpoint=tmp_path / "log")
    X = learner.run(wave, 8, verbose=False).X_
    assert len(X) == 8
    assert 0 <= X.min() < X.max() < 0.3


@pytest.mark.parametrize("kind", [dict, pd.Series])
def test_tolerances_go_by_name(kind):
    def run(tolerance):
        learner = ActiveLearner(LINE, lmnet.FractalRegressor())
        return learner.run(
            lambda x: {"hard": wave(x), "easy": x[0]}, 60, tolerance=kind(tolerance), verbose=False
        )

    assert "confirmed the" in run({"easy": 1e-3, "hard": 10.0}).stopped_
    with pytest.raises(ValueError, match=r"names \['soft'\], but the outputs are \['hard', 'easy"):
        run({"soft": 1.0})
