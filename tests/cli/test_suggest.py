import io
from pathlib import Path

import numpy as np
import pandas as pd

SUGGEST = "suggest bench.csv --target torque --method hilomot"


def table(outcome):
    assert outcome.status == 0, outcome.err
    return pd.read_csv(io.StringIO(outcome.out))


def test_by_default_points_stay_among_the_measurements(run):
    bench = pd.read_csv("bench.csv").query("speed / 3000 + load < 1")
    bench.to_csv("bench.csv", index=False)
    points = table(run(SUGGEST))
    assert list(points) == ["speed", "load", "T [K]"]
    assert len(points) == 10
    assert (points["speed"] / 3000 + points["load"]).max() < 1


def test_bounds_reach_beyond_them(run):
    points = table(run(SUGGEST, "-n", "4", "--bound", "Speed=4000:5000"))
    assert points["speed"].between(4000, 5000).all()
    assert "speed=1000:4000" in run(SUGGEST, "--bound", "speed=1-2").err


def test_pending_rows_are_not_suggested_again(run):
    first = table(run(SUGGEST))
    pd.concat([pd.read_csv("bench.csv"), first]).to_csv("bench.csv", index=False)
    assert "10 rows have no result. They count as failed" in run(SUGGEST).err
    second = table(run(SUGGEST, "--pending"))
    assert not np.isin(second["load"], first["load"][first["load"].between(0.01, 0.99)]).any()


def test_a_first_plan_needs_only_bounds(run):
    points = table(run("suggest --bound a=0:1 --bound b=-5:5 -n 6"))
    assert points.shape == (6, 2)
    assert points["b"].between(-5, 5).all()
    assert "give DATA and --target" in run("suggest bench.csv").err


def test_a_start_from_one_row(run):
    Path("new.csv").write_text("a,b,y\n0.5,0,1\n")
    points = table(run("suggest new.csv --target y --bound a=0:1 --bound b=-5:5"))
    assert points["b"].between(-5, 5).all()
    assert np.ptp(points["b"]) > 5


def test_a_mistyped_input_does_not_widen_the_search(run):
    bench = pd.read_csv("bench.csv")
    bench.loc[5, "speed"] = 35_000
    bench.to_csv("bench.csv", index=False)
    done = run(SUGGEST)
    assert table(done)["speed"].max() < 3000
    assert "Left out line 7" in done.err


def test_many_inputs_still_give_points(run):
    rows = np.random.default_rng(0).random((40, 13))
    pd.DataFrame(rows).add_prefix("c").to_csv("wide.csv", index=False)
    assert len(table(run("suggest wide.csv --target c0 -n 3"))) == 3


def test_a_note_beside_the_table_does_not_cost_the_rows(run):
    pd.read_csv("bench.csv").assign(bore=[81.0] + [np.nan] * 199).to_csv("bench.csv", index=False)
    for line in (SUGGEST, "fit bench.csv --target torque"):
        assert "199 lack 'bore'; choose the inputs" in run(line).err
