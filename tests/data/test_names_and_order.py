"""Orientation, sample sheets, and the columns that are no features."""

import datetime

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from table_files import assert_same, refusal, save, write_workbook

from gpufs import load
from gpufs.errors import GpufsWarning

GENES = "gene,s1,s2,s3,s4\nA,1,2,3,4\nB,5,6,7,8\nC,9,10,11,12\n"
TURNED = "sample,A,B,C\ns1,1,5,9\ns2,2,6,10\ns3,3,7,11\ns4,4,8,12\n"
SHEET = "id,class,site\ns1,x,p\ns2,y,p\ns3,x,q\ns4,y,q\n"
X = np.arange(1, 13).reshape(3, 4).T
pytestmark = pytest.mark.filterwarnings("error::gpufs.errors.GpufsWarning")


@pytest.fixture
def files(tmp_path):
    def write(table, sheet=None):
        samples = sheet and save(tmp_path / "sheet.csv", sheet)
        return {"source": save(tmp_path / "t.csv", table), "samples": samples}

    return write


def test_a_table_and_its_transpose_are_the_same(files):
    by_columns, by_rows = load(**files(GENES, SHEET)), load(**files(TURNED, SHEET))
    assert_same(by_columns, by_rows)
    assert_array_equal(by_rows.X, X)
    assert "samples in columns" in by_columns.describe()
    assert "samples in rows" in by_rows.describe()


@pytest.mark.parametrize("table", [GENES, TURNED])
@pytest.mark.parametrize(
    "sheet",
    [
        "id,class\ns4,y\ns3,x\ns2,y\ns1,x\n",
        "#Sample,Type\n#STRING,STRING\n#1,1\nSAMPLE_ID,class\ns4,y\ns3,x\ns2,y\ns1,x\n",
        ",class\ns4,y\ns3,x\ns2,y\ns1,x\n",
        '"class"\n"s4" "y"\n"s3" "x"\n"s2" "y"\n"s1" "x"\n',
        "class,Sample Name\ny, S2\ny,S4\nx,S1 \nx,S3\n",
        '"","label","class"\n"1","s2","y"\n"2","s4","y"\n"3","s1","x"\n"4","s3","x"\n',
    ],
)
def test_the_sheet_is_joined_by_id(table, sheet, files):
    data = load(**files(table, sheet))
    assert list(data.y) == list("xyxy")
    assert list(data.sample_names) == ["s1", "s2", "s3", "s4"]


@pytest.mark.parametrize("table", [GENES, TURNED])
def test_faulty_ids_are_listed(table, files):
    message = refusal(**files(table, SHEET.replace("s2", "s22").replace("s4,y,q\n", "")))
    assert "lacks 2 samples of the table: 's2', 's4'. Only the sheet has 's22'" in message
    assert "repeated in sheet.csv: 's1'" in refusal(**files(table, SHEET + "s1,y,p\n"))
    assert "repeated in the table: 's1'" in refusal(**files(table.replace("s2", "s1"), SHEET))
    assert "No id of sheet.csv" in refusal(**files(table, SHEET.replace("\ns", "\nt")))
    with pytest.warns(GpufsWarning, match="1 sample not used here: 's5'"):
        assert len(load(**files(table, SHEET + "s5,x,p\n")).y) == 4


def test_row_numbers_never_join_a_sheet(files):
    table, sheet = ",A,B\n0,1.5,2\n1,2.5,1\n2,0.5,7\n", ",class\n0,x\n1,y\n2,x\n"
    assert "No id" in refusal(**files(table, sheet))
    assert "No id" in refusal(**files("A,B\n1.5,2\n2.5,1\n0.5,7\n", "class,n\nx,1\ny,2\nx,3\n"))


def test_numbers_as_ids(files):
    table = "id,visit,A\n1,2020-01-01,0.5\n2,2020-01-02,1.5\n3,2020-01-03,2.5\n"
    data = load(**files(table, "rank,id,class\n1,3,y\n2,1,x\n3,2,x\n"))
    assert (list(data.y), list(data.feature_names)) == (["x", "x", "y"], ["A"])
    data = load(**files("mrn,A\n71,0.5\n15,1.5\n32,2.5\n", "mrn,class\n15,y\n32,x\n71,x\n"))
    assert (list(data.y), list(data.feature_names)) == (["x", "y", "x"], ["A"])


def test_ids_that_r_has_rewritten(files):
    table = "#OTU ID,TCGA.A1.1,X007,s3\nA,1,2,3\nB,4,5,6\n"
    assert list(load(**files(table, "id,class\n007,y\ns3,x\nTCGA-A1-1,x\n")).y) == list("xyx")


def test_a_sample_of_stray_words_is_not_taken_for_an_annotation(files):
    assert "'s2' has '-'" in refusal(**files("g,s1,s2,s3\nA,1,-,3\nB,2,-,4\nclass,x,y,x\n"))


def test_id_columns_that_disagree(files):
    sheet = "own,mate,class\ns1,s2,x\ns2,s1,y\ns3,s4,x\ns4,s3,y\n"
    assert "they disagree: 'own', 'mate'" in refusal(**files(GENES, sheet))


def test_a_label_in_both_files_must_agree(files):
    assert list(load(**files(GENES + "class,x,y,x,y\n", SHEET)).feature_names) == list("ABC")
    assert "they differ" in refusal(**files(GENES + "class,y,y,x,x\n", SHEET))


def test_ambiguous_orientation_is_an_error(files):
    both = files("id,a,b,c,class\np,1,2,3,0\nq,4,5,6,1\nr,7,8,9,0\nclass,1,0,1,1\n")
    assert "orientation=samples_in_rows" in refusal(**both)
    assert list(load(**both, orientation="samples_in_rows").sample_names) == [*"pqr", "class"]
    assert list(load(**both, orientation="samples_in_columns").y) == [1, 0, 1, 1]

    square = files("id,s1,s2,s3,s4\n" + "".join(f"s{i},{i},2,3,4\n" for i in range(1, 5)), SHEET)
    assert "orientation=" in refusal(**square)
    assert_array_equal(load(**square, orientation="columns").X[0], [1, 2, 3, 4])
    assert "orientation=" in refusal(**files(GENES))
    assert "Unknown orientation" in refusal(**files(GENES), orientation="sideways")


def test_a_class_of_genes_is_not_taken_for_the_label(files):
    table = "gene,class,s1,s2\nA,kinase,1,2\nB,kinase,3,4\nC,channel,5,6\nD,channel,7,8\n"
    assert "suggests genes in rows" in refusal(**files(table))


@pytest.mark.parametrize(
    ("table", "label"),
    [
        (GENES + "class,x,y,x,y\n", None),
        (GENES.replace("gene,s1,s2,s3,s4", "class,x,y,x,y"), None),
        (GENES.replace("s1,s2,s3,s4", "x1,y1,x_2,y 2"), "name_prefix"),
        ("s1,s2,s3,s4,gene\nx,y,x,y,class\n1,2,3,4,A\n5,6,7,8,B\n9,10,11,12,C\n", None),
        (GENES.replace("s1,s2", "start,end").replace("\nA", "\nGroup,x,y,x,y\nA"), "group"),
    ],
)
def test_labels_along_a_row(table, label, files):
    data = load(**files(table), label=label)
    assert (list(data.y), list(data.feature_names)) == (list("xyxy"), list("ABC"))
    assert_array_equal(data.X, X)


def test_genotypes_with_markers_in_rows(files):
    data = load(**files("snp,s1,s2,s3,s4\nrs1,AA,AG,GG,AA\nrs2,CT,CT,,CC\n", SHEET))
    assert_array_equal(data.X.T, [[0, 1, 2, 0], [1, 1, np.nan, 0]])
    assert data.categorical.all()


def test_names_stay_as_they_are_written(files):
    table = "gene,007,7,NA,1e3\nnan,1,2,3,4\nNA,5,6,7,8\n0012,1,1,2,2\n"
    data = load(**files(table, "id,class\n1e3,02\nNA,01\n7,02\n007,01\n"))
    assert list(data.feature_names) == ["nan", "NA", "0012"]
    assert list(data.sample_names) == ["007", "7", "NA", "1e3"]
    assert list(data.y) == ["01", "02", "01", "02"]


def test_a_repeated_symbol_keeps_both_features(files):
    with pytest.warns(GpufsWarning, match="repeated feature name: 'A'"):
        data = load(**files(GENES.replace("C", "A"), SHEET))
    assert list(data.feature_names) == ["A", "B", "A_2"]
    assert_array_equal(data.X, X)
    assert_array_equal(load(**files(GENES.replace("C", "A"), SHEET), drop="A_2").X, X[:, :2])


def test_genes_turned_into_dates_are_reported_and_kept(files, tmp_path):
    with pytest.warns(GpufsWarning, match="'1-Mar', '2-Sep'. A spreadsheet"):
        data = load(**files(GENES.replace("A", "1-Mar").replace("B", "2-Sep"), SHEET))
    assert list(data.feature_names) == ["1-Mar", "2-Sep", "C"]
    rows = [["gene", "a", "b"], ["class", "x", "y"], [datetime.date(2021, 3, 1), 1, 2]]
    with pytest.warns(GpufsWarning, match="2021-03-01"):
        load(write_workbook(tmp_path / "t.xlsx", genes=rows))


def test_gene_annotations_are_set_aside_and_symbols_kept(files):
    table = (
        "# Program:featureCounts v2.0\n"
        "Geneid,Chr,Start,Length,Gene Symbol,Description,s1,call,s2,s3,s4\n"
        "7157,17,100,2500,TP53,tumor protein,1,P,2,3,4\n"
        "4609,8,900,1800,,a proto-oncogene,5,A,6,7,8\n"
        "1956,7,400,5600,EGFR,a receptor,9,P,10,11,12\n"
        "__no_feature,,,,,,900,,900,900,900\n"
    )
    data = load(**files(table, SHEET))
    assert list(data.feature_names) == ["7157 (TP53)", "4609", "1956 (EGFR)"]
    assert_array_equal(data.X, X)
    for name in ["'Chr'", "'Length'", "'Description'", "'call'", "'__no_feature'"]:
        assert name in data.describe()
    assert list(load(**files(table, SHEET), drop=["TP53", 4609]).feature_names) == ["1956 (EGFR)"]


def test_an_unknown_numeric_column_is_not_silently_a_sample(files):
    table = "gene,GC,s1,s2,s3,s4\nA,0.4,1,2,3,4\nB,0.5,5,6,7,8\nC,0.6,9,10,11,12\n"
    assert "'GC'" in refusal(**files(table, SHEET))
    assert_array_equal(load(**files(table, SHEET), drop="GC").X, X)


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("", [1, 2, 3, 4]),
        ("X", [1, 2, 3, 4]),
        ("Unnamed: 0", [0, 1, 2, 3]),
        ("Sample ID", [901, 17, 55, 230]),
        ("patient_no", [12, 12, 15, 15]),
        ("who", ["ann", "bo", "cy", "di"]),
        ("seen", ["2020-01-01", "2020-01-01", "2020-02-01", "2020-02-01"]),
        ("Comments", ["ok", "", "ok", ""]),
    ],
)
def test_id_columns_are_set_aside_and_said(name, values, files):
    rows = "".join(f"{v},{i}.5,{'xy'[i % 2]}\n" for i, v in enumerate(values))
    data = load(**files(f"{name},A,class\n{rows}"))
    assert list(data.feature_names) == ["A"]
    assert (name or "(unnamed)") in data.describe().split("Set aside")[1]


def test_genes_with_names_like_ids_are_features(files):
    data = load(**files("ID1,IDS,BID,NO,class\n1,4,7,3,x\n2,5,8,3,y\n3,6,9,4,x\n"))
    assert list(data.feature_names) == ["ID1", "IDS", "BID", "NO"]


def test_a_running_number_under_another_name_is_pointed_out(files):
    rows = "".join(f"{100 + i},{i % 3},{'xy'[i % 2]}\n" for i in range(10))
    with pytest.warns(GpufsWarning, match="'mrn' rises"):
        load(**files("mrn,A,class\n" + rows))
