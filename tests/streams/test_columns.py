"""What cells mean: amounts, bands, dates, labels and targets, and the types that chunks hold."""

import pickle
import random
from datetime import UTC, datetime

import numpy as np
import pytest

import pydynnn as dn
from pydynnn._binding.values import Timestamp
from pydynnn._columns import Texts, Times, cells_of
from pydynnn.cli._source import SourceOptions
from pydynnn.streams import Table, read


def column(cells, name="v"):
    return f"{name}\tw\ty\n" + "".join(f"{c}\t{i % 7}\t{i % 2}\n" for i, c in enumerate(cells))


def labelled(labels):
    return "a,y\n" + "".join(f"{i % 7},{label}\n" for i, label in enumerate(labels))


def values(rows):
    return [x["v"] for x, _ in rows]


def seconds(*fields):
    return datetime(*fields, tzinfo=UTC).timestamp()


WHOLE = list(range(3, 900, 7))
FRACTIONS = [number + 0.25 for number in WHOLE]


@pytest.mark.parametrize(
    ("form", "numbers"),
    [
        *((form, WHOLE) for form in ("[{}]", "{}K", "{} months", "np.int64({})", "Rs. {}")),
        *((form, WHOLE) for form in ("{} sq ft", "{} m2", "{}円", "{} km/h", "US${}", "{}x")),
        *((form, FRACTIONS) for form in ("np.float64({})", "R$ {}", "tensor([{}])", "b'{}'")),
        *((form, FRACTIONS) for form in ("Decimal('{}')", "temp={}", "{} kg", "({},)", "{} EUR")),
        ("tensor({}, dtype=torch.float64)", FRACTIONS),
        ("tensor({}, device='cuda:0')", FRACTIONS),
        ("[{}]", [-1.5, 2e-05, *FRACTIONS]),
    ],
)
def test_wrapped_numbers_are_refused_with_advice_that_reads_them(advised, form, numbers):
    options, rows = advised(column(["n/a", *map(form.format, numbers)]))
    assert (options, values(rows)) == ({"numeric": ["v"]}, [None, *numbers])


def test_amounts_keep_their_sign_and_may_be_singular(rows_in):
    assert values(rows_in(column(["-$5", "$1,200.50"]), numeric="v")) == [-5, 1200.5]
    assert values(rows_in(column(["1 month", "2 months"]), numeric="v")) == [1, 2]


def test_a_long_number_in_groups_keeps_every_digit(rows_in):
    assert values(rows_in(column([f"{2**62 + 1:,}".replace(",", " "), 5]))) == [2**62 + 1, 5]


@pytest.mark.parametrize("units", [("K", "M"), (" m", " ms"), ("K", "")])
def test_numbers_in_two_units_are_never_read_as_one(rows_in, units):
    content = column(f"{number}{units[number % 2]}" for number in WHOLE)
    with pytest.raises(ValueError, match="not a plain number") as refusal:
        rows_in(content)
    assert [fix.option for fix in refusal.value.fixes] == ["categorical"]
    with pytest.raises(ValueError, match=r"line 3.*in one unit"):
        rows_in(content, numeric="v")


def test_a_bare_number_in_a_block_of_its_own_is_still_a_second_unit(rows_in):
    """The path for plain numbers would read that block without a look at its units."""
    cells = ["n/a"] * 9 + ["2"] + ["n/a"] * 6000
    blocks = "v,y\n" + "".join(f"{cell},{row % 2}\n" for row, cell in enumerate(cells))
    with pytest.raises(ValueError, match="in one unit"):
        rows_in(blocks + "3 kg,1\n", numeric="v")


@pytest.mark.parametrize(
    "form", ["u{}", "SKU-{}", "Room {}", "#{}", "{}.jpg", "{}@x.org", "{} Main St", "E{}.1", "{}th"]
)
def test_codes_stay_categories(rows_in, form):
    codes = list(map(form.format, WHOLE))
    assert values(rows_in(column(codes))) == codes


@pytest.mark.parametrize(
    "bands",
    [
        ["0", "0", "1", "2", "3+"],
        ["< 100 DM", "< 100 DM", "101 - 500 DM", "> 1000 DM", "unknown"],
        ["2", "3", "4", "5more"],
        ["1", "2", "3", "4 or more"],
        ["1", "2", "3-5", "0"],
        ["<1", "1", "2", "3", ">20"],
    ],
    ids=str,
)
def test_a_few_repeated_bands_are_categories(rows_in, bands):
    cells = bands * 900 + bands[1:2] * 9000
    assert list(map(str, values(rows_in(column(cells))))) == cells


@pytest.mark.parametrize(
    "cells",
    [["2", "4", "more"] * 20, ["1", "2"] * 3000 + ["3+"], [*map(str, FRACTIONS), "<0.5"]],
    ids=["word", "late band", "limit of detection"],
)
def test_a_word_among_numbers_stays_a_word_and_is_pointed_out(tmp_path, cells):
    (tmp_path / "f").write_text(column(cells))
    stream = read(tmp_path / "f")
    assert list(map(str, values(stream))) == cells
    assert stream.describe()["with words"] == f"v ({cells[-1]!r})"


@pytest.mark.parametrize(
    ("debit", "options"),
    [
        ("({:,.2f})", {}),
        ("{:.2f}-", {}),
        ("(${:,.2f})", {"numeric": "v"}),
        ("$({})", {"numeric": "v"}),
    ],
)
def test_accountants_negatives_keep_their_sign(rows_in, debit, options):
    credit = "$7.5" if options else "7.5"
    assert values(rows_in(column([debit.format(1234.5), credit]), **options)) == [-1234.5, 7.5]


@pytest.mark.parametrize("late", ["007", "123e456", "0x1f", 2**62 + 1, 10**30 + 1])
@pytest.mark.parametrize("gap", [3, ""])
def test_an_id_far_past_the_sample_keeps_every_digit(rows_in, late, gap):
    assert values(rows_in(column([*range(10_000, 15_000), gap, late])))[-1] == late


def test_one_refusal_names_the_problems_of_every_column_however_late(rows_in):
    good = "1.500000000,2024-01-31,7.000000000,0\n" * 3000
    content = f"a,b,c,y\n{good}2 kg,31/01/2024,7,0\n{good * 8}1,2\n1,2024-01-31,$7,0\n3 kg,,,0\n"
    with pytest.raises(ValueError, match="4 problems") as refusal:
        rows_in(content)
    causes = ["3002: column 'a'", "3002: column 'b'", "27003 has 2 fields", "27004: column 'c'"]
    for line, cause in zip(str(refusal.value).splitlines()[1:], causes, strict=True):
        assert f"data.csv: line {cause}" in line


def test_each_column_may_have_its_own_date_pattern(advised):
    content = "Date;Time;CO;y\n" + "".join(
        f"{9 + i}/03/2004;{i:02}.30.00;2,5;0\n" for i in range(9)
    )
    options, rows = advised(content)
    assert options == {"date_format": ["%d/%m/%Y", "%H.%M.%S"]}
    assert rows[1][0] == {"Date": seconds(2004, 3, 10), "Time": 5400, "CO": 2.5}


def test_a_date_that_two_patterns_fit_is_not_guessed(rows_in):
    content, both = "a,b,y\n01/02/2020,01/02/2020,0\n", ["%d/%m/%Y", "%m/%d/%Y"]
    with pytest.raises(ValueError, match=r"two readings of '01/02/2020'.*'a=%d/%m/%Y'"):
        rows_in(content, date_format=both)
    [(x, _)] = rows_in(content, date_format=[both[0], f"b={both[1]}"])
    assert x == {"a": seconds(2020, 2, 1), "b": seconds(2020, 1, 2)}


def test_a_pattern_for_one_column_reads_digits_as_dates(rows_in):
    assert values(rows_in(column([20200102]), date_format="v=%Y%m%d")) == [seconds(2020, 1, 2)]


@pytest.mark.parametrize("count", [3, 6000])
def test_chunks_hold_typed_columns_and_keep_a_zone(tmp_path, count):
    row = "2020-01-02T10:00:00+02:00,2020-01-02 10:00:00.5,10:00,red,1.5,0\n"
    (tmp_path / "f").write_text("zoned,naive,clock,word,size,y\n" + row * count)
    *_, (X, y) = read(tmp_path / "f").chunks(500)
    assert list(map(type, X.columns)) == [Times, Times, np.ndarray, Texts, np.ndarray]
    assert (set(X.columns[0].offsets), X.columns[1].offsets) == ({7200}, None)
    names, cells = pickle.loads(pickle.dumps(X))
    assert isinstance(X, Table)
    assert (names, len(cells)) == (X.names, len(y))
    at_ten = seconds(2020, 1, 2, 10)
    assert cells[-1].tolist() == [at_ten - 7200, at_ten + 0.5, 36_000, "red", 1.5]
    x, _ = next(iter(read(tmp_path / "f")))
    assert (type(x["zoned"]), x["zoned"].offset, x["naive"].offset) == (Timestamp, 7200, None)


def test_a_target_is_read_as_floats(rows_in):
    rows = rows_in(labelled([1.5, 2, "n/a", -3e9]), task="regression")
    assert [(y, type(y)) for _, y in rows] == [(1.5, float), (2, float), (-3e9, float)]


@pytest.mark.parametrize(
    ("targets", "cause"),
    [([1, "inf"], "line 3.*infinite"), (["up", "down"], "task='classification'")],
)
def test_a_target_must_be_a_finite_number(rows_in, targets, cause):
    with pytest.raises(ValueError, match=cause):
        rows_in(labelled(targets), task="regression")


AMOUNTS = {
    "fractions": lambda r: round(r.random(), 3),
    "seconds": lambda r: int(r.expovariate(1 / 60)),
    "prices": lambda r: int(r.lognormvariate(6, 0.5)) * 500,
    "delays": lambda r: int(r.gauss(0, 30)),
}


@pytest.mark.parametrize("name", AMOUNTS)
def test_amounts_given_to_a_classifier_name_the_task(advised, name):
    r = random.Random(0)
    amounts = [AMOUNTS[name](r) for _ in range(1500)]
    options, rows = advised(labelled(amounts))
    assert (options, [y for _, y in rows]) == ({"task": "regression"}, amounts)


def test_many_class_codes_are_read_with_a_remark(tmp_path):
    r = random.Random(0)
    codes = r.choices(r.sample(range(10_000, 99_999), 150), [1 / k for k in range(1, 151)], k=3000)
    (tmp_path / "f").write_text(labelled(codes))
    stream = read(tmp_path / "f")
    assert [y for _, y in stream] == codes
    assert "--task regression" in stream.describe()["classes"]


def test_the_task_can_insist_on_classes(rows_in):
    assert [y for _, y in rows_in(labelled(range(300)), task="classification")] == [*range(300)]


@pytest.mark.parametrize("form", ["note {} of the day", "", "2020-01-02", "u{}"])
def test_a_last_column_that_is_plainly_no_label_names_the_option(rows_in, form):
    with pytest.raises(ValueError, match="label='COLUMN'"):
        rows_in(labelled(map(form.format, range(300))))


@pytest.mark.parametrize("twin", ["high.", "High", "'high'"])
def test_a_near_twin_of_a_resumed_class_is_pointed_out(tmp_path, twin):
    (tmp_path / "f").write_text(labelled([twin] + ["low"] * 20))
    model = dn.StreamClassifier().partial_fit([{"a": 1}, {"a": 2}], ["high", "low"])
    facts = SourceOptions().open(str(tmp_path / "f"), model=model).describe()
    assert f"'high' and {twin!r} count as two" in facts["classes"]
    assert facts["new class"] == twin


@pytest.mark.parametrize("count", [1, 3000])
def test_columns_are_copied_as_times_and_as_they_are_spelled(tmp_path, count):
    rows = "007,1970-01-02,1.50,up,90000\n NA ,,n/a,down,\n" * count
    (tmp_path / "f").write_text("id,at,size,y,known\n" + rows)
    copies = {"times": ["at", "known"], "keep": ["id", "size"], "aside": ["known", "id"]}
    *_, (X, y) = SourceOptions().open(str(tmp_path / "f"), **copies).chunks(10**6)
    assert (X.names, y[-2:].tolist()) == (("at", "size"), ["up", "down"])
    assert cells_of(X.aside["kept", "id"])[-2:].tolist() == ["007", " NA "]
    assert cells_of(X.aside["kept", "size"])[-2:].tolist() == ["1.50", "n/a"]
    np.testing.assert_equal(X.aside["at"].seconds[-2:], [86_400, np.nan])
    np.testing.assert_equal(X.aside["known"][-2:], [90_000, np.nan])


def test_times_with_and_without_a_zone_are_not_compared(tmp_path):
    (tmp_path / "f").write_text("a,b,y\n2020-01-02T03:00Z,2020-01-02T04:00,0\n")
    with pytest.raises(ValueError, match="has a time zone, and another has none"):
        dn.evaluate(dn.StreamClassifier(), read(tmp_path / "f"), time="a", label_time="b")


@pytest.mark.parametrize(
    ("cell", "date"),
    [
        *((cell, (2024, 4, 1)) for cell in ("20240401", "2024-04", "202404", "Apr 2024", "2024Q2")),
        ("2024-W14", (2024, 4, 1)),
        ("2024", (2024, 1, 1)),
        ("20240401123000", (2024, 4, 1, 12, 30)),
        ("1711929600000", (2024, 4, 1)),
    ],
)
def test_a_backtests_time_may_be_spelled_as_no_other_date_can(tmp_path, cell, date):
    (tmp_path / "f").write_text(column([cell] * 3))
    result = dn.evaluate(dn.StreamClassifier(), read(tmp_path / "f"), time="v")
    assert result.curve_times.astype(int).tolist() == [seconds(*date)]


@pytest.mark.parametrize("noon", ["45383.5", "45383,5"])
def test_a_spreadsheets_serial_dates_are_not_taken_for_seconds(tmp_path, noon):
    (tmp_path / "f").write_text(f"v;w;y\n45383;45383;0\n{noon};45384;1\n")

    def times(**options):
        stream = read(tmp_path / "f", **options)
        result = dn.evaluate(dn.StreamClassifier(), stream, time="v", window=1)
        assert "w" in stream.describe()["numbers"]
        return result.curve_times.astype(int).tolist()

    with pytest.raises(ValueError, match=r"line 2.*days or seconds.*'v=excel'.*'v=%s'"):
        times()
    dates = [seconds(2024, 4, 1), seconds(2024, 4, 1, 12)]
    assert times(date_format="v=excel") == times(date_format="excel") == dates
    assert times(date_format="v=%s") == [45383, 45383]
