"""Spreadsheets and binary recordings, as their own libraries write them."""

import datetime
import gzip
import io
import sys
import tempfile
from pathlib import Path

import asammdf
import h5py
import nptdms
import numpy as np
import openpyxl
import pandas as pd
import pytest
import scipy.io
import xlwt
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_equal

from lmnet import read_table

NAN = np.nan
A, B = np.linspace(0.1, 2, 20), np.arange(20.0) ** 2
ROWS = [["a", "b"], *zip(A.tolist(), B.tolist(), strict=True)]


def written(write):
    write(stream := io.BytesIO())
    return stream.getvalue()


def xlsx(**sheets):
    book = openpyxl.Workbook()
    for name, rows in sheets.items():
        sheet = book.create_sheet(name)
        for row in rows:
            sheet.append(row)
    return written(book.save)


def xls(rows):
    sheet = (book := xlwt.Workbook()).add_sheet("data")
    for r, row in enumerate(rows):
        for c, cell in enumerate(row):
            sheet.write(r, c, cell)
    return written(book.save)


def mat(**variables):
    return written(lambda stream: scipy.io.savemat(stream, variables, do_compression=True))


def mat73(**variables):
    stream = io.BytesIO()
    with h5py.File(stream, "w", userblock_size=512) as file:
        for name, values in variables.items():
            file[name] = np.reshape(values, (len(values), -1)).T
            file[name].attrs["MATLAB_class"] = np.bytes_("double")
    return b"MATLAB 7.3 MAT-file".ljust(512) + stream.getvalue()[512:]


def mdf(*groups, version="4.10"):
    with asammdf.MDF(version=version) as file:
        for number, signals in enumerate(groups):
            file.append(list(signals), **({"acq_name": f"group {number}"} if version > "4" else {}))
        with tempfile.TemporaryDirectory() as folder:
            return file.save(Path(folder, "file")).read_bytes()


def tdms(*channels):
    stream = io.BytesIO()
    with nptdms.TdmsWriter(stream) as writer:
        writer.write_segment([nptdms.ChannelObject(*channel) for channel in channels])
    return stream.getvalue()


def signal(name, values, step=0.1, **more):
    return asammdf.Signal(np.asarray(values), step * np.arange(len(values)), name=name, **more)


FILES = {
    "xlsx": xlsx(data=ROWS),
    "xls": xls(ROWS),
    "parquet": pd.DataFrame({"a": A, "b": B.astype(int)}).to_parquet(),
    "mat": mat(a=A, b=B[:, None], gain=3.0),
    "mat73": mat73(a=A, b=B),
    "mdf4": mdf([signal("a", A)], [signal("b", B)]),
    "mdf3": mdf([signal("a", A), signal("b", B)], version="3.30"),
    "tdms": tdms(("g", "a", A), ("h", "b", B)),
}


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    def read(content, **options):
        path.write_bytes(content)
        return read_table(path, **options)

    path = tmp_path_factory.mktemp("formats") / "bench.dat"
    return read


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("kind", FILES)
def test_every_format_gives_the_same_table(read, kind, pack):
    frame = read(pack(FILES[kind]), missing=[4])
    assert list(frame) == ["time"] * kind.startswith("mdf") + ["a", "b"]
    assert_allclose(frame[["a", "b"]], np.column_stack([A, np.where(B == 4, NAN, B)]), rtol=1e-15)


@pytest.mark.parametrize("kind", FILES)
@pytest.mark.filterwarnings("ignore")
@settings(max_examples=10)
@given(share=st.floats(0, 1))
def test_a_file_that_is_cut_off_gives_its_start_or_a_clear_error(read, kind, share):
    content = FILES[kind]
    try:
        frame = read(content[: 20 + int(share * (len(content) - 20))])
    except ValueError as error:
        assert "bench.dat: " in str(error)  # noqa: PT017
    else:
        assert_allclose(frame["a"], A[: len(frame)])


def test_an_untidy_sheet(read, capsys):
    stamp = datetime.datetime(2026, 3, 1, 8)
    rows = [
        [],
        [None, "Bench 3"],
        [],
        [None, "when", " Speed ", "torque", "warm"],
        [None, None, "1/min", "Nm"],
        [None, stamp, 1200, 1.2, True],
        [None, stamp, "1.500", "2,5", False],
        [None, stamp, 1800, "#DIV/0!", True],
        [None, stamp, 2000, "broken", True],
        [None, stamp, 2200, 0.125, True],
        [None, "Total", 8700, 3.825],
    ]
    frame = read(xlsx(notes=[["by", "me"], ["year", 2026]], data=rows))
    assert frame.index.tolist() == [6, 7, 8, 9, 10]
    assert frame["when"].iloc[0] == "2026-03-01 08:00:00"
    assert_equal(
        frame.iloc[:, 1:].T.to_numpy().tolist(),
        [[1200, 1500, 1800, 2000, 2200], [1.2, 2.5, NAN, NAN, 0.125], [1, 0, 1, 1, 1]],
    )
    said = capsys.readouterr().err
    for part in (
        "5 rows and 4 columns",
        "Speed [1/min]",
        "when (text)",
        "sheet 'data'",
        "'#DIV/0!' in line 8",
        "Total",
        "true and false",
    ):
        assert part in said


def test_a_long_sheet_with_odd_rows(read):
    rows = [["a", "b"], *([k, k / 8] for k in range(1500))]
    rows[1200][1], rows[1300] = "n/a", ["a", "b"]
    frame = read(xlsx(data=rows))
    kept = np.delete(np.arange(1500), 1299)
    assert_equal(frame.to_numpy(), np.column_stack([kept, np.where(kept == 1199, NAN, kept / 8)]))
    assert_equal(frame.index.to_numpy(), kept + 2)


@pytest.mark.parametrize(
    ("content", "cause", "option", "names"),
    [
        (
            xlsx(Cold=ROWS, Warm=[["c", "d"], *ROWS[1:]]),
            "'Cold', 'Warm'.*sheet option",
            {"sheet": " warm"},
            "cd",
        ),
        (xlsx(data=[*ROWS, [], ["c", "d"], *ROWS[1:]]), "table option", {"table": 2}, "cd"),
        (b"a,b\n1,2\n3,4\n\nc,d\n5,6\n7,8\n", "table option", {"table": 1}, "ab"),
        (xlsx(data=[["a", "b"], ["1,200", 2]]), "decimal option", {"decimal": ","}, "ab"),
        (mat(a=A, b=B, c=A[:15], d=B[:15]), "'a', 'c'.*sheet option", {"sheet": "d"}, "cd"),
        (mat(s={"a": A}, t={"b": B[:15]}), "sheet option", {"sheet": "t"}, ["t.b"]),
        (
            mdf([signal("a", A)], [signal("b", B, 0.2)]),
            "every 0.2 s.*resample option",
            {"sheet": "group 1"},
            ["time", "b"],
        ),
        (tdms(("g", "a", A), ("h", "b", B[:9])), "differ in rate or length", {"sheet": "g"}, "a"),
    ],
    ids=range(8),
)
def test_an_ambiguous_file_names_the_option_that_settles_it(read, content, cause, option, names):
    with pytest.raises(ValueError, match=cause):
        read(content)
    assert list(read(content, **option)) == list(names)


def test_resampling_interpolates_values_holds_states_and_invents_nothing(read):
    slow = [signal("heat", [0.0, 10, 20], 0.2, unit="K"), signal("gear", [1, 2, 3], 0.2)]
    invalid = signal("a", A[:6], invalidation_bits=np.arange(6) == 1)
    frame = read(mdf([invalid], slow), resample=0.1)
    assert_allclose(frame["heat"], [0, 5, 10, 15, 20, NAN])
    assert_allclose(frame["gear"], [1, 1, 2, 2, 3, 3])
    assert_allclose(frame["a"], np.where(np.arange(6) == 1, NAN, A[:6]))
    assert frame.attrs["units"] == {"time": "s", "heat": "K"}


def test_waveforms_have_units_and_a_step(read):
    facts = {"unit_string": "V", "wf_increment": 0.5}
    frame = read(tdms(("g", "a", A, facts), ("h", "a", B, facts)))
    assert (frame.attrs["dt"], frame.attrs["units"]) == (0.5, {"a": "V", "h/a": "V"})


def test_a_matrix_takes_its_names_and_stands_upright(read):
    frame = read(mat(data=np.array([A, B]), names=np.array(["a", "b"], dtype=object), z=1j * A))
    assert_equal(frame.to_dict("list"), {"a": A.tolist(), "b": B.tolist()})
    assert "'z'" in frame.attrs["notes"][-1]


def test_parquet_keeps_units_times_and_text(read):
    given = pd.DataFrame(
        {"a": pd.array([1, None], "Int64"), "on": [True, False], "label": ["x", "y"]},
        pd.date_range("2026", periods=2, name="time"),
    )
    given.attrs["units"] = {"a": "bar"}
    frame = read(given.to_parquet())
    assert [dtype.kind for dtype in frame.dtypes] == ["M", "f", "f", "O"]
    assert_equal(frame["a"].tolist(), [1, NAN])
    assert frame.attrs["units"] == {"a": "bar"}


def test_a_sheet_with_a_far_corner_is_refused(read):
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = 1
    with pytest.raises(ValueError, match="over the limit"):
        read(written(book.save))


def test_an_option_that_cannot_apply_and_a_missing_extra(read, monkeypatch):
    with pytest.raises(ValueError, match="sheet option does not apply"):
        read(b"a,b\n1,2\n", sheet="data")
    monkeypatch.setitem(sys.modules, "nptdms", None)
    with pytest.raises(ModuleNotFoundError, match=r"pip install '\.\[tdms\]'"):
        read(FILES["tdms"])


def merged(rows, *ranges):
    book = openpyxl.load_workbook(io.BytesIO(xlsx(data=rows)))
    for cells in ranges:
        book["data"].merge_cells(cells)
    return written(book.save)


@pytest.mark.parametrize(
    "content",
    [
        merged([["a", "Results"], [None, "b"], *ROWS[1:]], "A1:A2"),
        merged([["a", "b"], [None, "Nm"], *ROWS[1:]], "A1:A2"),
        xlsx(
            data=[
                ["Name", "a", "b"],
                ["Min", 0, 0],
                ["Max", 9, 999],
                *([None, *row] for row in ROWS[1:]),
            ]
        ),
        xlsx(data=[*ROWS, [], [A.mean(), B.mean()], [A.std(), B.std()]]),
    ],
    ids=["two-row header", "units", "limits", "statistics"],
)
def test_what_surrounds_the_measurements_is_not_taken_for_them(read, content):
    assert_allclose(read(content)[["a", "b"]], np.column_stack([A, B]))


def test_a_merged_value_holds_for_its_rows_and_an_unnamed_one_stays(read):
    frame = read(merged([[None, "b"], [1500, 1], [None, 2], [2500, 3]], "A2:A3"))
    assert frame.to_numpy().tolist() == [[1500, 1], [1500, 2], [2500, 3]]
