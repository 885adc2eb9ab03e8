import gzip
import re

import pytest

from pydynnn.streams import read

CLEAN = "size,colour,y\n1.5,red,up\n,blue,down\n1234.25,,up\n-2,red,up\n"
ROWS = [
    ({"size": 1.5, "colour": "red"}, "up"),
    ({"size": None, "colour": "blue"}, "down"),
    ({"size": 1234.25, "colour": None}, "up"),
    ({"size": -2.0, "colour": "red"}, "up"),
]
HEADER, BODY = CLEAN.split("\n", 1)
SEMICOLONS = CLEAN.replace(",", ";")


def each_line(edit):
    return "".join(edit(number, line) + "\n" for number, line in enumerate(CLEAN.splitlines()))


SAME = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "quotes": each_line(lambda _, line: '"' + line.replace(",", '","') + '"'),
    "spaced quotes": each_line(lambda _, line: '"' + line.replace(",", '" , "') + '"'),
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN[:-1],
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n  \n"),
    "n/a": CLEAN.replace("\n,", "\nn/a,").replace(",,", ",N/A,"),
    "dash": CLEAN.replace("\n,", "\n-,"),
    "stray spaces": CLEAN.replace(",", " , ").replace("\n", " \n "),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator in rows": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "decimal commas": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "thousands commas": CLEAN.replace("1234.25", '"1,234.25"'),
    "minus sign": CLEAN.replace("-", "\N{MINUS SIGN}"),
    "title": "Sales report\n\n" + CLEAN,
    "padded title": "Sales report,,\n" + CLEAN,
    "comments": "# exported\n" + CLEAN + "# end\n",
    "savetxt header": "# " + CLEAN,
    "excel hint": "sep=;\n" + SEMICOLONS,
    "pandas index": each_line(lambda number, line: f"{number or ''},{line}"),
    "R row names": each_line(lambda number, line: f'"{number}",{line}' if number else line),
    "pandas index again": each_line(lambda n, line: f"{n or ''},{line}") + f",{HEADER}\n",
    "header again": CLEAN.replace("-2", f"\ufeff{HEADER}\n-2"),
    "titles again": "May\n" + CLEAN.replace("-2", f"June\n{HEADER}\n-2"),
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("form", SAME)
def test_other_spellings_give_the_clean_result(rows_in, form):
    assert rows_in(SAME[form]) == ROWS


@pytest.mark.parametrize(
    ("content", "line", "fix"),
    [
        (CLEAN.replace("1.5", '"1,5"').replace("1234.25", '"1234,25"'), 2, {"decimal": ","}),
        (CLEAN.replace("red", "réd", 1).encode("cp1252"), 2, {"encoding": "cp1252"}),
        (CLEAN.encode("utf-16"), 1, {"encoding": "utf-16"}),
        ("Sales,,all\n" + CLEAN, 1, {"skip": 1}),
        ("Sales, by colour\n" + CLEAN, 2, {"skip": 1}),
        ("Sales report\n" + BODY, 1, {"skip": 1}),
    ],
)
def test_a_doubt_names_the_line_and_the_option_that_settles_it(rows_in, content, line, fix):
    [(option, value)] = fix.items()
    with pytest.raises(ValueError, match=rf"lines? {line}\b.*{re.escape(f'{option}={value!r}')}"):
        rows_in(content)
    assert [next(iter(x.values())) for x, _ in rows_in(content, **fix)] == [1.5, None, 1234.25, -2]


@pytest.mark.parametrize(("decimal", "number"), [(",", 1.234), (".", 1234.0)])
def test_a_comma_before_three_digits_is_never_guessed(rows_in, decimal, number):
    content = "a;y\n1,234;0\n5;1\n"
    with pytest.raises(ValueError, match=r"line 2.*decimal=',' to read it as 1.234, or .* 1234$"):
        rows_in(content)
    assert rows_in(content, decimal=decimal)[0][0] == {"a": number}


def test_a_point_before_three_digits_is_in_doubt_among_semicolons_and_whole_numbers(rows_in):
    content = "a;y\n12;0\n1.234;1\n"
    with pytest.raises(ValueError, match=r"line 3.*decimals or thousands"):
        rows_in(content)
    assert rows_in(content, decimal=",")[1][0] == {"a": 1234}
    assert rows_in(content + "0.5;1\n")[1][0] == {"a": 1.234}


@pytest.mark.parametrize("spelling", ["{} kg", "${}", "{}%", "{}kg", "USD {}"])
def test_dressed_numbers_do_not_become_categories(rows_in, spelling):
    content = "a,y\n" + "".join(f"{spelling.format(number)},0\n" for number in range(5))
    with pytest.raises(ValueError, match=r"line 2.*not a plain number"):
        rows_in(content)
    assert rows_in(content, categorical="a")[1][0] == {"a": spelling.format(1)}


@pytest.mark.parametrize(
    ("odd", "cause"),
    [
        ("$2,1,0", "not a plain number"),
        ("first,second,0", "another header"),
        ('"1,5",1,0', "decimal"),
        ("1,1,0.5", "continuous"),
        ("1,1,cat", "'cat' is not one"),
        ("1,1", "2 fields"),
        ("1,1,0,1", "4 fields"),
        ('1,"1,0', "quote"),
        ("b,a,y", "new order"),
        ("1,\0,0", "not utf-8 text"),
    ],
)
def test_an_odd_value_far_past_the_sample_is_caught(tmp_path, odd, cause):
    good = "1.250000000000,2.500000000000,0\n"
    path = tmp_path / "late.csv"
    path.write_text("a,b,y\n" + good * 20_000 + odd + "\n" + good * 10)
    stream = read(path)
    with pytest.raises(ValueError, match=rf"late.csv: line 20002\b.*{cause}"):
        list(stream.chunks())


def test_harmless_lines_far_past_the_sample_are_passed_over(rows_in):
    good = "1.250000000000,2.500000000000,0\n" * 1500
    rows = rows_in(f"a,b,y\n{good}a,b,y\n,,\n\nn/a, 7 ,1\n{good}")
    assert len(rows) == 3001
    assert rows[1500] == ({"a": None, "b": 7}, 1)


def test_a_column_that_starts_empty_takes_its_kind_from_its_first_values(rows_in):
    rows = rows_in("a,b,c,y\n" + "1.000000000000000000000000,,,0\n" * 2000 + "1,2.5,red,1\n")
    assert rows[-1] == ({"a": 1, "b": 2.5, "c": "red"}, 1)


def test_words_may_turn_into_numbers(rows_in):
    content = "a,y\n" + "offline,0\n" * 5000 + "".join(f"{i / 8},1\n" for i in range(100))
    assert rows_in(content)[4999:5001] == [({"a": "offline"}, 0), ({"a": 0}, 1)]
    assert rows_in(content, missing="offline")[-1] == ({"a": 99 / 8}, 1)


def test_a_stray_quote_cannot_swallow_rows(rows_in):
    with pytest.raises(ValueError, match="line 3 has a quote"):
        rows_in('a,b,y\n1,x,0\n1,"x,0\n2,y,1\n3,"z,0\n')
    assert rows_in('a,b,y\n1,"x,\n""y""",0\n')[0][0]["b"] == 'x,\n"y"'


@pytest.mark.parametrize(
    ("content", "rows"),
    [
        ("1,2,0\n3,4,1\n", 2),
        ("1.5,red,up\n2.5,red,up\n", 2),
        ("red,big,up\nred,small,up\nred,big,down\n", 3),
        ("colour,size,y\nred,big,up\nred,big,down\n", 2),
        ("2023,2024,y\n1.5,2.5,0\n", 1),
        ("amount,fraud\n1.5,fraud\n2.5,genuine\n", 2),
        ("gift,size,fraud\n" + "gift,,fraud\nnone,1,no\n" * 3, 6),
        ("1 2.5  0\n 3  4 1\n", 2),
    ],
)
def test_headers_are_told_from_rows(rows_in, content, rows):
    assert len(rows_in(content)) == rows


@pytest.mark.parametrize(
    "content",
    [
        "0,1,2\n" + "1.5,2.5,0\n" * 9,
        "400,410,y\n" + "1.5,2.5,up\n" * 9,
        "x,1,0\n2,1,0\n",
        "region,2025,churn\n" + "north,0.5,churn\nsouth,0.25,stay\n" * 20,
        "A,B,C\nA,B,A\nB,A,B\nA,A,B\n",
        "a,b,c\nc,b,c\nb,a,a\na,c,c\n",
        "text,spam\n" + "".join(f"note {word},{word}\n" for word in ("spam", "ham")),
    ],
)
def test_a_first_line_that_could_be_either_needs_the_option(rows_in, content):
    with pytest.raises(ValueError, match=r"line 1 could be a header or a row.*header=True"):
        rows_in(content)
    assert len(rows_in(content, header=True)) == content.count("\n") - 1


def test_two_quotes_in_unquoted_tsv_cannot_join_rows(rows_in):
    with pytest.raises(ValueError, match="line 3 has a quote that closes on line 5"):
        rows_in('a\tb\ty\n1\tx\t0\n2\t"open\t1\n3\ty\t0\n4\tshut"\t1\n')
    assert rows_in('a\tb\ty\n1\t"two\nlines"\t0\n') == [({"a": 1, "b": "two\nlines"}, 0)]


def test_skipped_rows_are_counted_with_their_cause(tmp_path):
    path = tmp_path / "regions.csv"
    path.write_text("a,y\n1,EU\n,\n\n2,NA\n3,AS\n")
    stream = read(path)
    assert [y for _, y in stream] == ["EU", "AS"]
    assert re.match(r"2, and 1 .* empty fields, and 1 .* label \('NA'", stream.describe()["rows"])
    assert [y for _, y in read(path, categorical="y")] == ["EU", "NA", "AS"]


def test_dates_become_seconds(rows_in):
    content = "day,at,y\n1970-01-02,0:01,0\n1970-01-01T02:00:00+01:00,01:00:01.5,1\n"
    assert [x for x, _ in rows_in(content)] == [
        {"day": 86_400, "at": 60},
        {"day": 3600, "at": 3601.5},
    ]


@pytest.mark.parametrize(
    ("date", "pattern"),
    [("02/01/1970", "%d/%m/%Y"), ("2.1.70", "%d.%m.%y"), ("Jan 2 1970", "%b %d %Y")],
)
def test_other_dates_need_their_pattern(rows_in, date, pattern):
    with pytest.raises(ValueError, match=rf"line 2.*date_format={pattern!r}"):
        rows_in(f"day,y\n{date},0\n")
    assert rows_in(f"day,y\n{date},0\n", date_format=pattern) == [({"day": 86_400}, 0)]


def test_words_that_mark_gaps_among_numbers_are_values_among_words(rows_in):
    rows = rows_in("a,b,c,y\n1,none,TRUE,+\nnone,some,false,-\n")
    assert rows == [({"a": 1, "b": "none", "c": 1}, "+"), ({"a": None, "b": "some", "c": 0}, "-")]


def test_texts_that_look_the_same_are_one_category(rows_in):
    rows = rows_in("a,y\n1,caf\u00e9 noir\n2,cafe\u0301\u00a0noir\n")
    assert {y for _, y in rows} == {"café noir"}


def test_classes_that_differ_only_in_case_are_pointed_out(tmp_path):
    (tmp_path / "f").write_text("a,y\n1,up\n2,down\n3,Up\n")
    assert "'Up' and 'up' count as two" in read(tmp_path / "f").describe()["classes"]


def test_a_label_with_one_class_is_pointed_out(tmp_path):
    (tmp_path / "f").write_text("a,y,remarks\n1,up,checked\n2,down,checked\n")
    stream = read(tmp_path / "f")
    list(stream)
    assert "only one" in stream.describe()["classes"]


def test_a_number_can_mark_a_gap(rows_in):
    assert rows_in("a,y\n-999.0,0\n3,1\n", missing="-999")[0] == ({"a": None}, 0)


def test_labels_keep_their_type_and_unlabelled_rows_are_skipped(rows_in):
    labels = [y for _, y in rows_in("a,y\n1,1.0\n2,\n3,2\n")]
    assert (labels, type(labels[0])) == ([1, 2], int)
    assert [y for _, y in rows_in("a,y\n1,01\n2,NA\n", categorical="y")] == ["01", "NA"]


def test_columns_are_chosen_by_name_or_place(rows_in):
    content = "a,b,c\n1,2,3\n4,5,6\n"
    for label in ("b", "B", "2", 1, -2):
        assert rows_in(content, label=label, rows=1) == [({"a": 1, "c": 3}, 2)]
    assert rows_in(content, ignore="c")[1] == ({"a": 4}, 5)
    assert rows_in(content, label=None)[1] == ({"a": 4, "b": 5, "c": 6}, None)


@pytest.mark.parametrize(
    ("content", "options", "cause"),
    [
        ("", {}, "no rows"),
        ("a,y\n", {}, "no rows"),
        ("a,y\n1,\n", {}, "no row has a value for the label"),
        ("Sales,by month\ncolour,y\n" + "red,up\n" * 60, {}, "both look like headers"),
        ("y\n1\n2\n", {}, "no column but the label"),
        ("a,a,y\n1,2,0\n", {}, "2 columns are named 'a'"),
        ("a,y\n1,0\n", {"label": "z"}, "no column 'z'; there are a, y"),
        ("a,y\n1,2024-01-01\n", {}, "dates"),
        ("a,y\n" + "".join(f"1,{i}\n" for i in range(200)), {}, "looks continuous"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], {}, "gzip data is damaged"),
        (b"PK\x03\x04\x14\x00\x00\x00", {}, "zip data is damaged"),
        (CLEAN, {"encoding": "hex"}, "not a text encoding"),
        (CLEAN, {"separator": ",,"}, "one character"),
    ],
    ids=lambda value: repr(value)[:20],
)
def test_refusals_give_the_cause(rows_in, content, options, cause):
    with pytest.raises(ValueError, match=cause):
        rows_in(content, **options)


@pytest.mark.parametrize("again", ["source,plan,outcome", "channel,plan,result", "Plan,x,Outcome"])
def test_a_later_header_with_other_names_is_refused(rows_in, again):
    rows = "web,free,left\napp,paid,stayed\n" * 2000
    with pytest.raises(ValueError, match="line 4002 is another header"):
        rows_in(f"channel,plan,outcome\n{rows}{again}\n{rows}")


def test_empty_last_fields_may_be_left_out_but_no_others(rows_in):
    content = "y,price,count,note\n" + "up,1.5,2,gift\nup,2.5,3\ndown,3.5\n" * 9
    assert [tuple(x.values()) for x, _ in rows_in(content, label="y")[:3]] == [
        (1.5, 2, "gift"),
        (2.5, 3, None),
        (3.5, None, None),
    ]
    with pytest.raises(ValueError, match="line 29 has 3 fields"):
        rows_in(content + "up,2,gift\n", label="y")
