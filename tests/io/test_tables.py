"""Files as test benches and spreadsheets write them give the right numbers."""

import gzip

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from lmnet.io.tables import find_column, read_table
from lmnet.io.tables.text import decoding, splitting

NAN = np.nan
AB = {"a": [1.5, 3], "b": [2, -4.25]}
UNNAMED = {"column_1": AB["a"], "column_2": AB["b"]}


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "bench.csv"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return read_table(path, **options)

    return read


def assert_holds(frame, expected):
    assert list(frame) == list(expected)
    for name, values in expected.items():
        assert (frame[name].dtype == np.float64) != isinstance(values[0], str)
        np.testing.assert_equal(frame[name].tolist(), values)


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a,b\n1.5,2\n3,-4.25\n", AB),
        ("a,b\r\n1.5,2\r\n3,-4.25", AB),
        ("a,b\r1.5,2\r3,-4.25\r", AB),
        ("\na,b\r\r\n1.5,2\n  \n3,-4.25\n\n\x1a", AB),
        ("a;b\n1,5;2\n3;-4,25\n", AB),
        ("a\tb\n1,5\t2\n3\t−4,25\n", AB),
        ("a | b\n1.5 | 2\n3 | -4.25\n", AB),
        ("a, b \n1.5, 2\n3, -4.25\n", AB),
        ("a,\tb\n1.5,\t2\n3,\t-4.25\n", AB),
        ("a\t\tb\n1.5\t2\n3\t\t-4.25\n", AB),
        ("#  a    b\n 1.5    2\n   3 -0.425D+01 \n", AB),
        ("a b\n1,5 2,0\n3,0 -4,25\n", AB),
        ('"a","b"\n"1,5","2"\n"3","-4,25"\n', AB),
        ("1.5 2\n3 -4.25\n", UNNAMED),
        ("a,b\n1.5,2\n", {"a": [1.5], "b": [2]}),
        ("1.5,2\n", {"column_1": [1.5], "column_2": [2]}),
        ("x\n7", {"x": [7]}),
        ("Engine speed\n1,5\n2,5\n", {"Engine speed": [1.5, 2.5]}),
        ("1,5\n2\n", {"column_1": [1.5, 2]}),
        ('x\n""\n1\n""\n\nNaN\n2\n', {"x": [NAN, 1, NAN, NAN, 2]}),
        ("a,b\n1,n/a\n,\n-,inf\n", {"a": [1, NAN, NAN], "b": [NAN, NAN, np.inf]}),
        ("n;M\n1.200;2,5\n950;1.234,5\n", {"n": [1200, 950], "M": [2.5, 1234.5]}),
        ("n;M\n1.200;2.5\n", {"n": [1.2], "M": [2.5]}),
        ("n;M\n1\u00a0200,5;2\n", {"n": [1200.5], "M": [2]}),
        ('n,M\n"1,200",2.5\n', {"n": [1200], "M": [2.5]}),
        ("T [°C] p [bar]\n1 2\n", {"T [°C]": [1], "p [bar]": [2]}),
        ("t,x\n31 Jan 2024,5\n", {"t": ["31 Jan 2024"], "x": [5]}),
        ("d;t;x\n10.03.2004;18.00.00;2,5\n", {"d": ["10.03.2004"], "t": ["18.00.00"], "x": [2.5]}),
        ("case,x\nmin,1\nNA,2\nmax,3\n", {"case": ["min", "NA", "max"], "x": [1, 2, 3]}),
        ('x,note\n1,"a,\nb"\n2,True\n', {"x": [1, 2], "note": ["a,\nb", "True"]}),
        ("id,x\n#a,1\n#b,2\n", {"id": ["#a", "#b"], "x": [1, 2]}),
    ],
)
def test_clean_files_need_no_note(read, content, expected):
    frame = read(content)
    assert_holds(frame, expected)
    assert frame.attrs["notes"] == []


@pytest.mark.parametrize(
    ("content", "expected", "note"),
    [
        ("Run 5, cold\n\na;b\n1,5;2\n3;-4,25\n", AB, "line 1: 'Run 5, cold'"),
        ("FitRecord,\n,\na,b\n1.5,2\n3,-4.25\n", AB, "'FitRecord'"),
        ("Operator;Kim\nRate;100\na;b\n1,5;2\n3;-4,25\n", AB, "2 lines"),
        ("Rate: 100 Hz\n" * 40 + "a,b\n1.5,2\n3,-4.25\n", AB, "40 lines"),
        ("sep=;\na;b\n1.5;2\n3;-4.25\n", AB, "sep="),
        ("Test bench 3 log\n1.5 2\n3 -4.25\n", UNNAMED, "Test bench"),
        ("a,b\n1.5,2,\n3,-4.25,\n", AB, "number 3"),
        (";a;;b\n;1,5;;2\n;3;;-4,25\n;;;\n", AB, "number 1, 3"),
        ("a,b\n,\n1.5,2\n3,-4.25\n", AB, "line 2"),
        ("a,b\n1.5,2\n# pause\na,b\n3,-4.25\nEnd of log\n", AB, "3 lines"),
        ("a,b\n1.5,2\n3,-4.25\nTotal,-2.25\n", AB, "line 4"),
        ("a,b\n1.5,2\n3,-4.25\n5.", AB, "cut off (line 4"),
        ("a,b\n1.5,2\n3,-4.25\n5.\0\0\0", AB, "cut off (line 4"),
        ("a,b\n" + "1,2.25\n" * 10 + "1,2.2", {"a": [1] * 10, "b": [2.25] * 10}, "cut off"),
        (",a,b\n0,1.5,2\n1,3,-4.25\n", AB, "index"),
        ('"a" "b"\n"1" 1.5 2\n"2" 3 -4.25\n', AB, "index"),
        (",a\n0,1.5\n1,3\n", {"a": [1.5, 3]}, "index"),
        (",0,1\n0,1.5,2\n1,3,-4.25\n", {"0": AB["a"], "1": AB["b"]}, "index"),
        ("rpm,10,20\n1,2,3\n4,5,6\n", {"rpm": [1, 4], "10": [2, 5], "20": [3, 6]}, "line 1"),
        ("t,1,2\n10:00,5,6\n", {"t": ["10:00"], "1": [5], "2": [6]}, "as the column names"),
        ("Rate,100\nt,x\n10:00,5\n", {"t": ["10:00"], "x": [5]}, "'Rate 100'"),
        ("a\tb\tc\n1\t2\n4\t\t6\n", {"a": [1, 4], "b": [2, NAN], "c": [NAN, 6]}, "line 2"),
        ("a,b\n-,-\n1,2\n", {"a": [1], "b": [2]}, "dashes in line 2"),
        ("a;b;;\n1;;\n2;3;;\n", {"a": [1, 2], "b": [NAN, 3]}, "too few cells (1, first line 2)"),
        ("a,a\n1,2\n", {"a": [1], "a_2": [2]}, "'a_2'"),
        ("a,b\n1,\n2,\n", {"a": [1, 2], "b": [NAN, NAN]}, "'b' has no values"),
        ("a,b\n1\n2,3\n", {"a": [1, 2], "b": [NAN, 3]}, "line 2"),
        ("a,b\n#DIV/0!,2\n3,4\n", {"a": [NAN, 3], "b": [2, 4]}, "'#DIV/0!' in line 2"),
        ("a,b\nca. 5,2\n3,4\n", {"a": [NAN, 3], "b": [2, 4]}, "'ca. 5' in line 2"),
        ("a,b\n1,2\noff,off\n3,4\n", {"a": [1, NAN, 3], "b": [2, NAN, 4]}, "line 3"),
        ("a,b\noff,off\n3,4\n", {"a": [NAN, 3], "b": [NAN, 4]}, "line 2"),
        ("x\n1\nbroken\n3\n", {"x": [1, NAN, 3]}, "'broken' in line 3"),
        ("t,x\n10:00,off\n10:01,2\n", {"t": ["10:00", "10:01"], "x": [NAN, 2]}, "'off'"),
        ("g,x\nN,1\n2,2\nR,3\n", {"g": ["N", "2", "R"], "x": [1, 2, 3]}, "'g' as text"),
        ("p,x\n5 bar,1\n6 bar,2\n", {"p": ["5 bar", "6 bar"], "x": [1, 2]}, "'p' as text"),
        ("1,5\n2,5\n", {"column_1": [1, 2], "column_2": [5, 5]}, "decimal option"),
        ("a\tb\n1.200\t3.400\n", {"a": [1.2], "b": [3.4]}, "decimal option"),
        ("k,v\n1,2\n\na,b\n" + "3,4\n" * 20, {"a": [3] * 20, "b": [4] * 20}, "largest table"),
    ],
)
def test_whatever_is_left_out_or_retyped_is_noted(read, content, expected, note):
    frame = read(content)
    assert_holds(frame, expected)
    assert note in " ".join(frame.attrs["notes"])


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "empty"),
        ("a,b\n", "no numbers"),
        ("1,Nm\n#x,1\n", "no row of data"),
        ("n;M\n1.200;3\n950;4\n", "'1.200' in line 2.*decimal option"),
        ("n\tM\n1.200\t3\n950\t4\n", "'1.200' in line 2.*decimal option"),
        ("n\tM\n1,200\t3\n", "'1,200' in line 2.*decimal option"),
        ("a;b\n1,5;2\n2.5;3\n", "'2.5' in line 3.*'1,5' in line 2.*decimal option"),
        ("a,b\n1,2\n3,4,5\n6,7\n", "line 3.*separator option"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "line 2.*separator option"),
        ("a b c\n1 2 3\n4 5\n6 7 8\n", "line 3"),
        ('a,b\n1,2\n3,"4\n5,6\n', "line 3.*quote"),
        ("a,b\n1,2\n3,4\n\nc,d\n5,6\n7,8\n", "second table.*line 5"),
        ("a,b\n1,2\n".encode("utf-16-le"), "encoding option"),
        (b"a,\x81\n1,2\n", "encoding option"),
        (gzip.compress(b"a,b\n1,2\n", mtime=0)[:-6], "cut off"),
        (b"PK\x03\x04\x14\0", "damaged"),
    ],
)
def test_errors_name_file_cause_and_cure(read, content, message):
    with pytest.raises(ValueError, match=f"bench.csv: .*{message}"):
        read(content)


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        ("n;M\n1.200;3\n", {"decimal": ","}, {"n": [1200], "M": [3]}),
        ("n;M\n1.200;3\n", {"decimal": "."}, {"n": [1.2], "M": [3]}),
        ("1,5\n2,5\n", {"decimal": ","}, {"column_1": [1.5, 2.5]}),
        ("a:b\n1:2\n", {"separator": ":"}, {"a": [1], "b": [2]}),
        ("a\tb\n1\t2\n", {"separator": "tab"}, {"a": [1], "b": [2]}),
        ("ток\n1\n".encode("cp1251"), {"encoding": "cp1251"}, {"ток": [1]}),
        (
            "a;b\n-200,0;off\n1,5;2\n",
            {"missing": ["-200", "off"]},
            {"a": [NAN, 1.5], "b": [NAN, 2]},
        ),
        ("a\n-9.9\n1\n", {"missing": [-9.9]}, {"a": [NAN, 1]}),
    ],
)
def test_options_settle_doubts(read, content, options, expected):
    assert_holds(read(content, **options), expected)


@pytest.mark.parametrize("options", [{"separator": ";;"}, {"decimal": "x"}, {"encoding": "none"}])
def test_bad_options_are_named(read, options):
    with pytest.raises(ValueError, match=f"the {next(iter(options))} option"):
        read("a\n1\n", **options)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"])
@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize("name", ["Öl [°C]", "°", "#", "Température"])
def test_encodings(read, encoding, pack, name):
    frame = read(pack(f"{name};µ;‰\n1,5;2;3\n".encode(encoding)))
    assert_holds(frame, {name: [1.5], "µ": [2], "‰": [3]})
    assert (frame.attrs["separator"], frame.attrs["decimal"]) == (";", ",")


@pytest.mark.parametrize(
    ("row", "units"),
    [
        ("1/min;Nm;°C", {"n": "1/min", "M": "Nm", "T": "°C"}),
        ("[furlong];[-];(K)", {"n": "furlong", "M": "-", "T": "K"}),
        (";;°C", {"T": "°C"}),
        ("rpm;1;K", {"n": "rpm", "M": "1", "T": "K"}),
    ],
)
def test_units_row_and_line_numbers(read, row, units):
    frame = read(f"Bench 3\nn;M;T\n{row}\n1;2;3\n\n4;5;6\n")
    assert_holds(frame, {"n": [1, 4], "M": [2, 5], "T": [3, 6]})
    assert frame.attrs["units"] == units
    assert frame.index.tolist() == [4, 6]


@pytest.mark.parametrize(
    ("values", "marks"),
    [
        ([-999, -999, 20, 21, 22], {"x": -999}),
        ([-200, -200, *range(2, 1500, 5)], {"x": -200}),
        ([9.9e37, 9.9e37, 1, 2, 3], {"x": 9.9e37}),
        ([-200, -100, 0, 100, 200] * 2, {}),
        ([-200, 0, 200, 400] * 2, {}),
        ([999, *range(1000)], {}),
    ],
)
def test_gap_marks_are_reported_but_read_as_written(read, values, marks):
    content = "\n".join(map(str, ["x", *values]))
    assert_holds(frame := read(content), {"x": values})
    assert frame.attrs["gap_marks"] == marks
    assert read(content, missing=list(marks.values())).attrs["gap_marks"] == {}


@pytest.mark.parametrize("pack", [bytes, gzip.compress])
@pytest.mark.parametrize(("limit", "value"), [("MAX_BYTES", 1000), ("MAX_LINES", 500)])
def test_size_limit(read, monkeypatch, pack, limit, value):
    monkeypatch.setattr(decoding, limit, value)
    with pytest.raises(ValueError, match="over the limit"):
        read(pack(b"1\n" * 501))


@pytest.mark.parametrize(("cell", "value"), [("0,25", 0.25), ("0.25", 0.25)])
def test_decimals_that_first_come_late(read, cell, value):
    frame = read("a;b\n" + "1;2\n" * 30_000 + f"{cell};2\n" + "1;2\n" * 2000)
    assert frame.loc[30_002, "a"] == value


@pytest.mark.parametrize("cell", ["1.25-", "－１．２５", "−1.25", "-1,25", "1,25-"])
def test_spellings_of_a_negative_number(read, cell):
    assert_holds(read(f"a;b\n{cell};2\n3;4\n"), {"a": [-1.25, 3], "b": [2, 4]})


@pytest.mark.parametrize("separator", [",", ";", " "])
@pytest.mark.parametrize(
    "odd",
    [
        *("7|r|8.5", "|r|NaN", "||", "", "7|r", "7|r|8.5|9", "#DIV/0!|r|8.5", "True|r|8.5"),
        *("a|label|b", '7|"r\nr"|8.5', '7|"r|r"|8.5', '7|5"|8.5', "7|r|1.200", "7|r|1\r7|r|2"),
    ],
)
def test_fast_and_plain_splitting_agree(read, monkeypatch, separator, odd):
    lines = [f"{i}|r|{i / 4}" for i in range(90)]
    content = "\n".join(["a|label|b", *lines[:47], odd, *lines[47:], ""]).replace("|", separator)
    if separator == ";":
        content = content.replace(".", ",").replace("1,200", "1.200")

    def outcome():
        try:
            frame = read(content)
        except ValueError as error:
            return str(error)
        return frame.to_csv(), frame.dtypes.tolist(), frame.attrs

    plain = outcome()
    for name, value in {"HEAD_LINES": 20, "CHUNK_BYTES": 150, "TAIL_BYTES": 30}.items():
        monkeypatch.setattr(splitting, name, value)
    assert outcome() == plain


def test_a_long_file_rounds_correctly(read):
    rng = np.random.default_rng(0)
    values = rng.normal(size=(3000, 2)) * 10.0 ** rng.integers(-300, 300, size=(3000, 2))
    frame = read(pd.DataFrame(values, columns=["a", "b"]).to_csv(index=False))
    np.testing.assert_array_equal(frame, values)


@settings(derandomize=True, deadline=None, max_examples=100, database=None)
@given(
    rows=st.integers(1, 4).flatmap(
        lambda n: st.lists(st.tuples(*[st.floats(allow_nan=False)] * n), min_size=1, max_size=6)
    ),
    dialect=st.sampled_from([",.", ";,", ";.", "\t.", "\t,", " .", "|."]),
    end=st.sampled_from(["\n", "\r\n", "\r"]),
)
def test_round_trip(tmp_path_factory, rows, dialect, end):
    separator, decimal = dialect
    rows = [(0.5,) * len(rows[0]), *rows]  # settles the decimal mark
    lines = [[f"x{j}" for j in range(len(rows[0]))]]
    lines += [[repr(value).replace(".", decimal) for value in row] for row in rows]
    path = tmp_path_factory.getbasetemp() / "round_trip.csv"
    path.write_bytes("".join(separator.join(cells) + end for cells in lines).encode())
    assert read_table(path).to_numpy().tobytes() == np.array(rows).tobytes()


def test_find_column():
    frame = pd.DataFrame(columns=["Torque", "Öl", "t", "T", "p [bar]"])
    for typed, found in {" torque ": "Torque", "O\u0308L": "Öl", "t": "t", "T": "T"}.items():
        assert find_column(frame, typed, "bench.csv") == found
    for typed, message in {
        "Tourque": "column 'Tourque' is not in bench.csv; did you mean 'Torque'?",
        "p": "did you mean 'p \\[bar\\]'",
        "zzz": "it has 'Torque', 'Öl'",
        " t": "ambiguous",
    }.items():
        with pytest.raises(ValueError, match=message):
            find_column(frame, typed, "bench.csv")
