"""Threads, Dask and other devices change where the work is done, and not what comes of it."""

import os
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import dask.array as da
import dask.dataframe as dd
import joblib
import numpy as np
import pandas as pd
import pytest
from array_api_strict import Device as StrictDevice
from distributed import Client, LocalCluster
from numpy.testing import assert_allclose, assert_array_equal

import lmnet
from kinds import KINDS, rmse, surface, truth, two_outputs
from lmnet.arguments import partitioned
from lmnet.cli.app import main
from lmnet.estimation.data import Data
from lmnet.estimation.objective.squares import Squares
from lmnet.estimation.structure.contrasts import Contrasts
from lmnet.estimation.structure.devices import HOST, Device
from lmnet.growth.refined import tree
from lmnet.regressors import lmn
from plants import hammerstein, noisy, steps

X, y = surface(36_000, noise=2)
UNSEEN = surface(2000, seed=1)[0]
SOME = ["refined", "hilomot", "k-means", "fractal-limited", "lattice-offset", "lolimot"]


@pytest.fixture(scope="module")
def client():
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "threads_per_worker": 1}
    with LocalCluster(n_workers=2, **options) as cluster, Client(cluster) as client:
        yield client


@pytest.fixture
def small_sample(monkeypatch):
    monkeypatch.setattr(partitioned, "_SAMPLE_ROWS", 1500)


def lazy(frame):
    return dd.from_pandas(frame, npartitions=5)


@pytest.mark.parametrize("name", SOME)
def test_threads_do_not_change_the_result(name):
    one, three = (KINDS[name](n_jobs=n).fit(X[:13_000], y[:13_000]) for n in (1, 3))
    assert_array_equal(one.predict(X, return_std=True), three.predict(X, return_std=True))
    assert_allclose(three.predict(X)[-5:], three.predict(X[-5:]), rtol=1e-12)


def test_fits_are_safe_in_a_users_threads_and_in_joblib():
    def fit(_):
        return lmnet.LMNRegressor(3, n_members=2, n_jobs=2).fit(X[:500], y[:500]).predict(UNSEEN)

    with ThreadPoolExecutor(3) as pool:
        results = [
            *pool.map(fit, range(3)),
            *joblib.Parallel(2, "threading")(map(joblib.delayed(fit), range(2))),
        ]
    assert_array_equal(results, [fit(0)] * 5)


@pytest.mark.parametrize("locality", [0, 0.1])
def test_refinement_keeps_to_the_array_api(locality, monkeypatch):
    strict, rng = Device("array_api_strict", StrictDevice("CPU_DEVICE")), np.random.default_rng(0)
    data = Data(np.vstack([np.ones(90), rng.normal(size=(6, 90))]), np.ones(90), 3, 2)
    layout = Contrasts.root(2, 3, 2).split(np.array([0, 2]), np.zeros((2, 3)), np.zeros((2, 3)))
    parameters, weights = rng.normal(size=24), rng.random((2, 90))
    host, device = (
        np.concatenate(
            [
                *map(np.ravel, squares(parameters)),
                squares.curvature(parameters).couplings.ravel(),
                squares.residuals(squares.tree(parameters)).ravel(),
            ]
        )
        for squares in (Squares(layout, data, weights, locality, where) for where in (HOST, strict))
    )
    assert_allclose(device, host, atol=1e-10)

    model, rows = lmnet.LMNRegressor(4, locality=locality), surface()
    expected = rmse(truth(UNSEEN), model.fit(*rows).predict(UNSEEN))
    monkeypatch.setattr(lmn, "device_named", lambda _: strict)
    assert (
        rmse(truth(UNSEEN), model.set_params(device="cuda").fit(*rows).predict(UNSEEN))
        < 1.2 * expected
    )


def test_rows_past_those_that_are_held_still_count(monkeypatch):
    monkeypatch.setattr(tree, "_GROWTH_ROWS", 1500)
    monkeypatch.setattr(tree, "_HELD_ROWS", 1500)
    model, few = (lmnet.LMNRegressor(8).fit(X[:n], y[:n]) for n in (len(X), 1500))
    assert rmse(truth(UNSEEN), model.predict(UNSEEN)) < 0.6 * rmse(
        truth(UNSEEN), few.predict(UNSEEN)
    )


def test_a_missing_gpu_is_named():
    with pytest.raises((ModuleNotFoundError, ValueError), match=r"PyTorch .*CuPy"):
        lmnet.LMNRegressor(device="cuda:99").fit(*surface())


@pytest.mark.xdist_group("cluster")
@pytest.mark.usefixtures("client", "small_sample")
class TestOnACluster:
    def test_local_models_are_estimated_on_all_rows(self):
        weights = np.arange(len(X)) % 3
        model = lmnet.HilomotRegressor(4).fit(
            da.from_array(X.to_numpy(), chunks=(7000, 2)),
            da.from_array(y.to_numpy(), chunks=5000),
            weights,
        )
        design, validity = np.column_stack([np.ones(len(X)), X]), model.validity(X.to_numpy())
        roots = np.sqrt(validity.T * weights)
        local = [design @ np.linalg.lstsq(design * root[:, None], y * root)[0] for root in roots]
        assert_allclose(model.predict(X.to_numpy()), (validity.T * local).sum(axis=0), rtol=1e-5)

    @pytest.mark.parametrize("name", [*SOME, "committee"])
    def test_all_rows_beat_the_sample(self, name):
        model, few = KINDS[name]().fit(lazy(X), lazy(y)), KINDS[name]().fit(X[:1500], y[:1500])
        assert "36,000 rows" in model.summary()
        assert rmse(truth(UNSEEN), model.predict(UNSEEN)) < 1.15 * rmse(
            truth(UNSEEN), few.predict(UNSEEN)
        )

    def test_refinement_goes_on_with_all_rows(self):
        model, few = (
            lmnet.LMNRegressor(8).fit(*data) for data in ((lazy(X), lazy(y)), (X[:1500], y[:1500]))
        )
        assert rmse(truth(UNSEEN), model.predict(UNSEEN)) < 0.6 * rmse(
            truth(UNSEEN), few.predict(UNSEEN)
        )

    def test_predictions_stay_lazy(self):
        model = lmnet.HilomotRegressor(3).fit(*two_outputs())
        frame = lazy(UNSEEN[["load", "T [K]", "speed"]]).loc[500:].query("load > -1")
        for given in (frame, da.from_array(UNSEEN.to_numpy()[500:], chunks=(400, 1))):
            for method in ("predict", "in_domain", "gradient"):
                result = getattr(model, method)(given)
                assert isinstance(result, da.Array)
                assert_allclose(result.compute(), getattr(model, method)(UNSEEN[500:]))
            assert_allclose(
                model.predict_interval(given)[0].compute(), model.predict_interval(UNSEEN[500:])[0]
            )

    def test_columns_of_one_parquet_frame_stay_in_step(self, tmp_path):
        lazy(X.assign(torque=y)).to_parquet(tmp_path, write_index=False)
        frame = dd.read_parquet(tmp_path)
        model = lmnet.LolimotRegressor(9).fit(frame[list(X)], frame["torque"])
        assert_allclose(
            model.predict(frame).compute(),
            lmnet.LolimotRegressor(9).fit(lazy(X), lazy(y)).predict(X),
        )

    def test_a_gap_is_found_wherever_it_is(self):
        with pytest.raises(ValueError, match="in partition 4, column 'load' of X holds NaN"):
            lmnet.HilomotRegressor().fit(
                lazy(X.assign(load=X["load"].where(X.index != 35_000))), lazy(y)
            )

    def test_committees_candidates_and_runs_go_to_the_workers(self, client):
        u = steps(300)
        outputs = noisy(hammerstein(u))

        def results():
            plant = lmnet.StateSpaceModel(2, max_models=2).fit(u, outputs)
            network = lmnet.LMNRegressor(3, n_members=2).fit(*surface())
            return np.concatenate(
                [*plant.simulate([u, u[:50]], [outputs[:9]] * 2), network.predict(UNSEEN)]
            )

        def tasks():
            return sum(client.run(lambda dask_worker: dask_worker.state.executed_count).values())

        before = tasks()
        with joblib.parallel_config(backend="dask"):
            remote = results()
        assert tasks() >= before + 14
        assert_array_equal(remote, results())

    def test_the_command_takes_a_folder_and_a_scheduler(self, client, tmp_path, monkeypatch):
        monkeypatch.chdir(tmp_path)
        table = X.assign(torque=y, load=X["load"].where(X.index % 1000 > 0, -999))
        lazy(table).to_parquet(tmp_path / "bench", write_index=False)
        common = ["--missing=-999", "--scheduler", client.scheduler.address]
        for line in (
            "fit bench --target Torque --method lolimot --n-models 9",
            "predict model.json bench --out result",
        ):
            with pytest.raises(SystemExit, match="0"):
                main([*line.split(), *common])
        model, result = lmnet.load("model.json"), pd.read_parquet("result")
        assert "35,964 rows" in model.summary()
        assert_allclose(result["torque"], np.where(X.index % 1000, model.predict(X), np.nan))


FIRST_USE = """
import numba.core.caching, numpy
def refuse(self): raise PermissionError
if {read_only}: numba.core.caching._CacheLocator.ensure_cache_path = refuse
from lmnet.model.features.scaling import Scaling
print(Scaling([1.0], [2.0]).apply(numpy.array([[5.0]])))
"""


def test_compilation_is_announced_cached_and_needs_no_writable_folder(tmp_path):
    def first_use(read_only):
        done = subprocess.run(
            [sys.executable, "-c", FIRST_USE.format(read_only=read_only)],
            env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)},
            capture_output=True,
            text=True,
            check=True,
        )
        assert done.stdout == "[[2.]]\n"
        return "compiling" in done.stderr

    assert first_use(read_only=True)
    assert not list(Path(tmp_path).iterdir())
    assert [first_use(read_only=False) for _ in range(2)] == [True, False]
