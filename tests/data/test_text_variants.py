"""Tables as people really save them give the result of the clean file, or name the cause."""

import re

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from table_files import assert_same, refusal, save, write_workbook

from gpufs import load

BY_ROWS = """\
sample,TP53,MYC,site,class
s1,1.5,1200,left,tumor
s2,-2.25,NA,right,normal
s3,0.5,987,left,tumor
s4,1234.5,15,right,normal
s5,4,0,left,tumor
s6,7.125,31,right,normal
"""
BY_COLUMNS = "".join(
    ",".join(row) + "\n"
    for row in zip(*(line.split(",") for line in BY_ROWS.splitlines()), strict=True)
)


def each_line(change):
    return lambda text: "".join(change(line) + "\n" for line in text.splitlines())


def european(text):
    return text.replace(",", ";").replace(".", ",")


def padded(title):
    return lambda text: title + "," * text.split("\n")[0].count(",") + "\n" + text


SAME = {
    "semicolons": lambda t: t.replace(",", ";"),
    "decimal commas": european,
    "decimal commas and tabs": lambda t: european(t).replace(";", "\t"),
    "decimal commas in quotes": lambda t: re.sub(r"(-?\d+)\.(\d+)", r'"\1,\2"', t),
    "thousands points": lambda t: european(t).replace("1234", "1.234").replace("1200", "1.200"),
    "thousands spaces": lambda t: european(t).replace("1234", "1\xa0234"),
    "thousands commas": lambda t: t.replace("1234.5", '"1,234.5"').replace("1200", '"1,200"'),
    "aligned with spaces": each_line(lambda line: "".join(f"{c:>9}" for c in line.split(","))),
    "bars": lambda t: t.replace(",", "|"),
    "byte-order mark": lambda t: "\ufeff" + t,
    "Windows line ends": lambda t: t.replace("\n", "\r\n"),
    "old Mac line ends": lambda t: t.replace("\n", "\r"),
    "no last line end": str.rstrip,
    "blank rows": lambda t: "\n" + t.replace("\n", "\n \n", 2) + "\n,,,,\n",
    "title": lambda t: "Study 12, second batch\n\n" + t,
    "title from a spreadsheet": padded("Study 12"),
    "title with commas": lambda t: "Table 1, cohort 2, final, v3\n" + t,
    "export details": lambda t: "Exported,2021-03-04\nVersion,2\n" + t,
    "comments": lambda t: "# a, b, c, d, e\n# more\n" + t,
    "separator line": lambda t: "sep=;\n" + european(t),
    "totals": lambda t: t + "Total" + ",1" * t.split("\n")[0].count(",") + "\n",
    "empty for missing": lambda t: t.replace("NA", ""),
    "? for missing": lambda t: t.replace("NA", "?"),
    "#N/A for missing": lambda t: t.replace("NA", "#N/A"),
    "spaces around cells": lambda t: t.replace(",", " , "),
    "quotes everywhere": each_line(lambda line: '"' + line.replace(",", '","') + '"'),
    "separator ends each line": each_line(lambda line: line + ","),
    "separator ends the data lines": lambda t: t.replace("\n", ",\n").replace(",\n", "\n", 1),
    "empty first column": each_line(lambda line: "," + line),
    "no name above the ids": lambda t: t.removeprefix("sample"),
    "header one short": lambda t: t.removeprefix("sample,"),
    "case in the header": lambda t: t.replace("class", " CLASS "),
    "case in a label": lambda t: t.replace("tumor", "Tumor ", 1),
    "case in a level": lambda t: t.replace("left", "LEFT", 1),
    "typographic minus": lambda t: t.replace("-", "\N{MINUS SIGN}"),
    "exponents and signs": lambda t: t.replace("1200", "1.2E+03").replace("0.5", "+.5"),
}


@pytest.fixture(scope="module")
def clean(tmp_path_factory):
    data = load(save(tmp_path_factory.mktemp("clean") / "t.csv", BY_ROWS))
    assert_array_equal(
        data.X[:4], [[1.5, 1200, 0], [-2.25, np.nan, 1], [0.5, 987, 0], [1234.5, 15, 1]]
    )
    return data


@pytest.mark.parametrize("text", [BY_ROWS, BY_COLUMNS], ids=["rows", "columns"])
@pytest.mark.parametrize("change", SAME)
def test_same_as_the_clean_file(change, text, clean, tmp_path):
    assert_same(load(save(tmp_path / "t.csv", SAME[change](text))), clean)


@pytest.mark.parametrize("name", ["t.CSV", "t.txt", "t.xls", "t", "données (1) #2.csv"])
def test_the_name_of_a_text_file_does_not_matter(name, clean, tmp_path):
    assert_same(load(save(tmp_path / name, BY_ROWS)), clean)


def test_what_was_skipped_is_said(tmp_path):
    text = "Study 12\n" + european(SAME["totals"](BY_ROWS))
    said = load(save(tmp_path / "t.csv", text)).describe()
    for part in ["samples in rows", "'Study 12'", "decimal commas", "'Total'", "'sample'"]:
        assert part in said


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("987", "n.d.", "'MYC' holds numbers, but sample 's3' has 'n.d.'"),
        ("987", "<LOD", "sample 's3' has '<LOD'"),
        ("left", "1", "'site' holds numbers, but sample 's2' has 'right'"),
        ("987", "inf", "'s3' has an infinite value for feature 'MYC'"),
        ("987", '"9,87"', "'9,87'. Its decimal mark is unclear"),
        ("987", "9,87", "Line 4 has 6 cells, but the table has 5"),
        (",987", "", "Line 4 has 4 cells"),
        ("-2.25", "(2.25)", "sample 's2' has '(2.25)'"),
        ("15,right,normal", '15,right,"normal', "Line 5 opens a quote"),
        ("15,right,normal", "15,right,", "'class' is missing for 1 sample: 's4'"),
        ("normal", "tumor", "only one class"),
        ("class\n", "class\n,mg,count,,\n", "row of units"),
        ("31,right,normal\n", "31,right,nor", "looks like a truncated 'normal'"),
        (BY_ROWS, "1.5,2.5,a\n3.5,4.5,b\n5.5,6.5,a\n", "first row holds values"),
    ],
)
def test_faults_are_named(old, new, cause, tmp_path):
    message = refusal(save(tmp_path / "t.csv", BY_ROWS.replace(old, new)))
    assert message.startswith("t.csv: ")
    assert cause in message


def test_numbers_with_units_are_neither_ids_nor_categories(tmp_path):
    path = save(tmp_path / "t.csv", "a,purity,class\n1,12%,x\n2,15%,y\n3,80%,x\n1,7%,y\n")
    assert "'purity' holds numbers" in refusal(path)
    assert list(load(path, drop="purity").feature_names) == ["a"]


@pytest.mark.parametrize(
    ("separator", "mark", "thousands", "decimal"),
    [("\t", ",", "point", "comma"), (";", ",", "point", "comma"), (";", ".", "comma", "point")],
)
def test_a_mark_that_could_be_either_is_not_guessed(separator, mark, thousands, decimal, tmp_path):
    text = "a|class\n1_234|x\n987|y\n12_500|x\n".replace("|", separator).replace("_", mark)
    path = save(tmp_path / "t.txt", text)
    assert "decimal=comma or decimal=point" in refusal(path)
    assert_array_equal(load(path, decimal=thousands).X[:, 0], [1234, 987, 12500])
    assert_array_equal(load(path, decimal=decimal).X[:, 0], [1.234, 987, 12.5])


def test_three_decimals_everywhere_are_decimals(tmp_path):
    path = save(tmp_path / "t.csv", "a;class\n8,123;x\n10,456;y\n7,001;x\n")
    assert_array_equal(load(path).X[:, 0], [8.123, 10.456, 7.001])


def test_a_decimal_comma_far_down_is_not_misread(tmp_path):
    rows = [f"{i % 7};{'xy'[i % 2]}\n" for i in range(300)]
    path = save(tmp_path / "t.csv", "".join(["a;class\n", *rows, "2,5;x\n"]))
    assert "decimal=comma" in refusal(path)
    assert load(path, decimal="comma").X[-1, 0] == 2.5


def test_genotypes_that_differ_only_by_case_stay_apart(tmp_path):
    path = save(tmp_path / "t.csv", "rs1,class\nAA,x\nAa,y\naa,x\nAa,y\nAA,x\n")
    assert_array_equal(load(path).X[:, 0], [0, 1, 2, 1, 0])


def test_bases_are_not_taken_for_an_orange_header(tmp_path):
    path = save(tmp_path / "t.csv", "p1,p2,class\nc,t,d\nc,c,c\na,t,d\na,g,c\n")
    assert load(path).X.shape == (4, 2)


def test_quotes_inside_a_description_are_text(tmp_path):
    text = "gene\tdescription\ta\tb\tc\nclass\t\tx\ty\tx\n"
    text += 'OAS1\t2",5 oligo A\t1\t2\t3\nB\tb b\t4\t5\t6\n'
    assert_array_equal(load(save(tmp_path / "t.tsv", text)).X, [[1, 4], [2, 5], [3, 6]])


def test_workbook_with_a_title_an_offset_and_numbers_stored_as_text(clean, tmp_path):
    rows = [[None, None, *line.split(",")] for line in BY_ROWS.splitlines()]
    rows[1][3] = 1.5
    path = write_workbook(
        tmp_path / "t.xlsx", about=[["Read me"]], data=[[None, "Title"], [], *rows]
    )
    assert_same(load(path), clean)


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_other_encodings_are_named_as_the_cause(encoding, tmp_path):
    path = save(tmp_path / "t.csv", BY_ROWS.replace("left", "côté").encode(encoding))
    assert "not UTF-8" in refusal(path)
