"""Damaged and oversized input gives a result or a clear error, and a write is whole or not at
all."""

import json
import signal
import subprocess
import sys
import warnings
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import lmnet
from fixtures.make import answers, opened

FOLDER = Path(__file__).parent / "fixtures" / "version-1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())
ODD = [None, True, -1, 0, 7, 10**9, 10**30, 0.5, 1e300, -1e300, "x", [], [[]], [1, [2]], {}]
TABLE = 'Bench 3\nspeed;"T [°C]";note\n1/min;K;\n1.200;2,5;a\n1.500;#DIV/0!;"b;c"\n1.800;-999;\n'


def damaged(content, data):
    """With one entry, at any depth, replaced or removed."""
    holder, key = content, data.draw(st.sampled_from(list(content)))
    for _ in range(data.draw(st.integers(0, 10))):
        if isinstance(inner := holder[key], dict | list) and inner:
            holder, key = (
                inner,
                data.draw(
                    st.sampled_from(list(inner) if isinstance(inner, dict) else range(len(inner)))
                ),
            )
    holder[key] = data.draw(st.sampled_from(ODD))
    if data.draw(st.booleans()):
        del holder[key]
    return content


@pytest.mark.parametrize("name", EXPECTED)
@settings(max_examples=60)
@given(data=st.data())
def test_a_damaged_file_is_refused_by_name_or_can_be_used(name, tmp_path_factory, data):
    lines = [json.loads(line) for line in (FOLDER / name).read_text().splitlines()]
    damaged(data.draw(st.sampled_from(lines)), data)
    path = tmp_path_factory.getbasetemp() / f"damaged-{name}"
    path.write_text("\n".join(map(json.dumps, lines)))
    with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
        try:
            model = opened(path)
        except ValueError as error:
            assert path.name in str(error)  # noqa: PT017
            return
        try:
            assert str(getattr(model, "summary", model.__repr__)())
            assert answers(model, EXPECTED[name]["given"])
        except ValueError:  # absurd numbers may leave nothing finite to work with
            pass


@settings(max_examples=300)
@given(
    st.lists(
        st.tuples(
            st.integers(0, len(TABLE)),
            st.integers(0, 9),
            st.binary(max_size=3) | st.sampled_from([*(c.encode() for c in '";,.\t\n\r #e-')]),
        ),
        max_size=6,
    )
)
def test_any_text_gives_a_table_or_a_clear_error(tmp_path_factory, edits):
    content, path = bytearray(TABLE.encode()), tmp_path_factory.getbasetemp() / "fuzzed.csv"
    for start, length, new in edits:
        content[start : start + length] = new
    path.write_bytes(content)
    try:
        outcome = lmnet.read_table(path, verbose=False).columns.is_unique
    except ValueError as error:
        outcome = str(error).startswith(f"{path}: ")
    assert outcome


PAST_THE_LIMITS = """
import gzip, os, resource, numpy as np, lmnet
X, y = np.random.default_rng(0).random((50, 30)), np.arange(50.0)
lmnet.HilomotRegressor(2, n_jobs=1).fit(X, y)
lmnet.NARXModel, lmnet.read_table, lmnet.load, lmnet.ActiveLearner
open("huge", "wb").truncate(2**33)
open("deep", "wb").write(b'{"format":"lmnet","a":' + b"[" * 10**7)
used = int(open("/proc/self/statm").read().split()[0]) * os.sysconf("SC_PAGE_SIZE")
resource.setrlimit(resource.RLIMIT_AS, (used + 400 * 2**20,) * 2)
for call in [
    lambda: lmnet.HilomotRegressor().fit(np.zeros((50, 5000)), y),
    lambda: lmnet.HilomotRegressor().fit(X, np.zeros((50, 5000))),
    lambda: lmnet.LolimotRegressor(degree=10).fit(X, y),
    lambda: lmnet.LMNRegressor(10**9).fit(X, y),
    lambda: lmnet.LMNRegressor(2000).fit(X, y),
    lambda: lmnet.LMNRegressor(n_members=10**6).fit(X, y),
    lambda: lmnet.LatticeRegressor(10**6).fit(X, y),
    lambda: lmnet.NARXModel(2000, 2000).fit(X, y),
    lambda: lmnet.StateSpaceModel(10**6).fit(X, y),
    lambda: lmnet.ActiveLearner([(0, 1)]).ask(10**9),
    lambda: lmnet.load("huge"),
    lambda: lmnet.load("deep"),
    lambda: lmnet.read_table("huge"),
    lambda: lmnet.ActiveLearner([(0, 1)], checkpoint="huge"),
]:
    try: call()
    except ValueError as error: print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="it reads /proc")
def test_limits_are_kept_under_a_memory_cap(tmp_path):
    done = subprocess.run(
        [sys.executable, "-c", PAST_THE_LIMITS], cwd=tmp_path, capture_output=True, text=True
    )
    assert len(done.stdout.splitlines()) == 14, done.stderr
    assert "nests over 20 levels" in done.stdout


KILLED = """
import os, signal
from lmnet.io.atomic import write_atomically
os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
write_atomically("model.json", b"new")
"""


def test_a_killed_write_leaves_the_old_file_whole(tmp_path):
    (tmp_path / "model.json").write_text("old")
    assert (
        subprocess.run([sys.executable, "-c", KILLED], cwd=tmp_path).returncode == -signal.SIGKILL
    )
    assert (tmp_path / "model.json").read_text() == "old"
