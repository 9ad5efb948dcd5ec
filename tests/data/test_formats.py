"""What is particular to each format."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import io, sparse
from table_files import random_table, refusal, save, write_h5ad, write_mat5, write_workbook

from gpufs import load
from gpufs.errors import GpufsWarning

GEO = """\
!Series_title\t"A title"
!Series_summary\t"One line
!series_matrix_table_begin
and ""another"" line"
!Sample_title\t"first"\t"second
one"\t"third"\t"fourth"
!Sample_geo_accession\t"GSM1"\t"GSM2"\t"GSM3"\t"GSM4"
!Sample_characteristics_ch1\t"sex: F"\t"state: ill"\t"sex: M"\t"Sex: F"
!Sample_characteristics_ch1\t"state: well"\t""\t"state: well"\t"state: ill"
!series_matrix_table_begin
"ID_REF"\t"GSM1"\t"GSM2"\t"GSM3"\t"GSM4"
"1007_s_at"\t1\t2\t3\t4
"0053"\t5\tnull\t7\t
!series_matrix_table_end
"""
GCT = "#1.2\n2\t3\nName\tDescription\ta\tb\tc\nENSG1\tTP53\t1\t2\t3\nENSG2\tna\t4\t\t6\n"
CLS = "3 2 1\n# ill well\n0 1 0\n"
ARFF = """\
% a comment with a ' in it
@RELATION 'a b'
@ATTRIBUTE 'gene one'\tREAL % about it
@attribute count integer
@attribute "50% dose"{ low , 'very, high' }
@attribute outcome {  'not ill' , "it\\'s bad" }
@DATA
1.5, 2.5, low, 'not ill'
% between rows
?,3,'very, high',"it\\'s bad" % after a row
{ 0 2 , 3 'it\\'s bad' }
{}
"""


def test_geo_with_line_breaks_in_quotes_and_a_missing_characteristic(tmp_path):
    path = save(tmp_path / "GSE1_series_matrix.txt", GEO)
    data = load(path, label="state")
    assert list(data.y) == ["well", "ill", "well", "ill"]
    assert list(data.sample_names) == ["GSM1", "GSM2", "GSM3", "GSM4"]
    assert list(data.feature_names) == ["1007_s_at", "0053"]
    assert_array_equal(data.X.T, [[1, 2, 3, 4], [5, np.nan, 7, np.nan]])
    assert "missing for 1 sample: 'GSM2'" in refusal(path, label="sex")
    assert list(load(path, label="sex", classes=["F", "M"]).y) == ["F", "M", "F"]
    assert "always have samples in columns" in refusal(path, label="state", orientation="rows")


def test_geo_whose_descriptions_are_not_utf8(tmp_path):
    clean = load(save(tmp_path / "clean.txt", GEO), label="state")
    text = GEO.replace("A title", "5 µg at 37 °C")
    data = load(save(tmp_path / "prose.txt", text.encode("cp1252")), label="state")
    assert_array_equal(data.X, clean.X)
    assert list(data.y) == list(clean.y)

    text = text.replace("well", "côté").replace("ill", "côte")
    data = load(save(tmp_path / "labels.txt", text.encode("cp1252")), label="state")
    assert list(data.y) == [r"c\xf4t\xe9", r"c\xf4te"] * 2


@pytest.mark.parametrize("ids", ["GSM4,GSM3,GSM2,GSM1", "fourth,third,second,first"])
@pytest.mark.parametrize("cut", ['"1007', '"ID_REF"'])
def test_geo_without_values_is_the_sheet_of_a_table_of_counts(ids, cut, tmp_path):
    text = GEO[: GEO.index(cut)].replace("second\none", "second") + "!series_matrix_table_end\n"
    counts = save(tmp_path / "counts.csv", f"gene,{ids}\nTP53,4,3,2,1\nMYC,8,7,6,5\n")
    data = load(counts, samples=save(tmp_path / "series.txt", text), label="state")
    assert list(data.y) == ["ill", "well", "ill", "well"]
    assert_array_equal(data.X.T, [[4, 3, 2, 1], [8, 7, 6, 5]])


def test_geo_without_values_or_truncated(tmp_path):
    end = "!series_matrix_table_end\n"
    path = tmp_path / "t.txt"
    assert "has no values" in refusal(save(path, GEO[: GEO.index('"1007')] + end))
    for cut in [end, '"0053"', "\tnull", '"ID_REF"', "!Sample_geo", "and "]:
        assert "truncated" in refusal(save(path, GEO[: GEO.index(cut)]))


def test_arff_with_quotes_padding_comments_and_sparse_rows(tmp_path):
    data = load(save(tmp_path / "t.arff", ARFF))
    assert list(data.feature_names) == ["gene one", "count", "50% dose"]
    assert list(data.y) == ["not ill", "it's bad", "it's bad", "not ill"]
    assert_array_equal(data.X, [[1.5, 2.5, 0], [np.nan, 3, 1], [2, 0, 0], [0, 0, 0]])
    assert_array_equal(data.categorical, [False, False, True])
    other = load(tmp_path / "t.arff", label="50% dose")
    assert list(other.feature_names) == ["gene one", "count", "outcome"]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("2.5, low", "2.5, lo", "Line 8 has 'lo' for '50% dose'"),
        ("2.5, low", "low", "Line 8 has 3 cells"),
        ("{}", "{0 1, 1", "not a complete sparse row"),
        ("{}", "{9 1}", "index 9"),
        ("{}", "{0 1}, {3}", "weight"),
        ("integer", "relational", "Line 4"),
    ],
)
def test_arff_faults(old, new, cause, tmp_path):
    assert cause in refusal(save(tmp_path / "t.arff", ARFF.replace(old, new)))


@pytest.mark.parametrize(
    "cls",
    [
        CLS,
        "3 2 1\n#ill well\nill well ill",
        "3\t2\t1\r\n#\till\twell\r\n1\t2\t1\t\r\n",
        CLS.replace("0 1 0", "I W I"),
    ],
)
def test_cls_spellings(cls, tmp_path):
    data = load(save(tmp_path / "t.gct", GCT), samples=save(tmp_path / "other.cls", cls))
    assert list(data.y) == ["ill", "well", "ill"]
    assert list(data.feature_names) == ["ENSG1 (TP53)", "ENSG2"]


def test_cls_codes_that_tools_read_differently(tmp_path):
    save(tmp_path / "t.cls", CLS.replace("0 1 0", "1 0 0"))
    with pytest.warns(GpufsWarning, match="by number"):
        assert list(load(save(tmp_path / "t.gct", GCT)).y) == ["well", "ill", "ill"]


def test_cls_with_a_text_table_and_a_dropped_sample(tmp_path):
    table = save(tmp_path / "t.csv", "gene,a,b,c\nA,1,2,3\nB,4,5,6\n")
    data = load(table, samples=save(tmp_path / "t.cls", CLS), drop="a")
    assert (list(data.y), data.X.tolist()) == (["well", "ill"], [[2, 5], [3, 6]])


@pytest.mark.parametrize(
    ("gct", "cls", "cause"),
    [
        (GCT.replace("2\t3\nN", "5\t3\nN"), CLS, "declares 5 genes x 3 samples, but holds 2 x 3"),
        (GCT.replace("2\t3\nN", "2\t4\nN"), CLS, "declares 2 genes x 4 samples, but holds 2 x 3"),
        (GCT[5:], CLS, "starts with #1.2"),
        (GCT, "4 2 1\n# a b\n0 1 0 1\n", "4 labels for 3 samples"),
        (GCT, "3 2 1\n# a b\n0 1\n", "declares 3 samples"),
        (GCT, "#numeric\n#dose\n0.5 1 2\n", "continuous"),
    ],
)
def test_gct_and_cls_faults(gct, cls, cause, tmp_path):
    save(tmp_path / "t.cls", cls)
    assert cause in refusal(save(tmp_path / "t.gct", gct))


@pytest.mark.parametrize(
    "header",
    [
        "A\tgrade\tweight\tfate\nc\t1 2 3\tc\td\n\t\tignore\tclass\n",
        "Title\nA\tgrade\tweight\tfate\n\ncontinuous\tdiscrete\tc\td\n\n\t\tm\tclass \n",
        "C#A\tD#grade\tmC#weight\tcD#fate\n",
    ],
)
def test_orange_headers(header, tmp_path):
    data = load(save(tmp_path / "t.tab", header + "0.5\t3\t9\tx\n?\t1\t8\ty\n2\t3\t7\tx\n"))
    assert_array_equal(data.X, [[0.5, 1], [np.nan, 0], [2, 1]])
    assert (list(data.feature_names), list(data.y)) == (["A", "grade"], ["x", "y", "x"])
    assert_array_equal(data.categorical, [False, True])


def test_sheets_of_a_workbook(tmp_path):
    genes = [["gene", 101, 102, 103], ["A", 1, 2, 3], ["B", 4, 5, 6]]
    clinic = [["id", "class"], [103, True], [101, False], [102, True]]
    path = write_workbook(tmp_path / "t.xlsx", genes=genes, clinic=clinic)
    assert "'genes', 'clinic'. Choose one, as in t.xlsx#genes" in refusal(path)
    assert "Did you mean 'genes'" in refusal(f"{path}#gene")
    data = load(f"{path}#genes", samples=f"{path}#Clinic")
    assert list(data.y) == ["False", "True", "True"]
    assert list(data.sample_names) == ["101", "102", "103"]


def test_parquet_with_genes_in_rows_and_unusual_nans(tmp_path):
    frame = pd.DataFrame({"a": [1.0, 4], "b": [2, 5], "c": [3.0, 0]}, index=["A", "B"])
    frame.iloc[1, 2] = np.array(0x7FFF << 48).view(float)
    frame.to_parquet(tmp_path / "t.parquet")
    sheet = save(tmp_path / "s.csv", "id,class\nc,x\nb,y\na,x\n")
    data = load(tmp_path / "t.parquet", samples=sheet)
    assert_array_equal(data.X, [[1, 4], [2, 5], [3, np.nan]])
    assert list(data.feature_names) == ["A", "B"]


def test_anndata_layers_and_symbols(tmp_path):
    table = random_table(0, missing=False)
    symbols = [f"SYM{j}" for j in range(len(table.genes))]
    path = write_h5ad(
        tmp_path / "t.h5ad", table, var={"gene_symbols": symbols}, layers={"counts": 2 * table.X}
    )
    assert "#counts" in load(path).describe()
    data = load(f"{path}#counts")
    assert_array_equal(data.X, 2 * table.X)
    assert data.feature_names[0] == f"{table.genes[0]} (SYM0)"
    assert "Did you mean 'counts'" in refusal(f"{path}#count")


def test_matlab_variables(tmp_path):
    X, path = np.arange(12.0).reshape(3, 4), tmp_path / "t.mat"
    io.savemat(path, {"train": X, "test": X + 1, "kind": ["ab", "c", "ab"], "n": 3})
    assert "'train', 'test'. Choose one by adding #train" in refusal(path)
    assert "'kind' 3" in refusal(f"{path}#test")
    data = load(f"{path}#test", label="kind")
    assert_array_equal(data.X, X + 1)
    assert list(data.y) == ["ab", "c", "ab"]
    io.savemat(path, {"study": {"X": X}})
    assert "no plain matrix" in refusal(path)


def test_a_square_matrix_needs_its_orientation(tmp_path):
    X, path = np.arange(9.0).reshape(3, 3), tmp_path / "t.npz"
    np.savez(path, X=X, y=[0, 1, 0])
    assert "orientation=" in refusal(path)
    assert_array_equal(load(path, orientation="samples_in_columns").X, X.T)


def test_scipy_sparse_npz(tmp_path):
    X = np.eye(3, 5)
    sparse.save_npz(tmp_path / "t.npz", sparse.csr_array(X))
    assert_array_equal(load(tmp_path / "t.npz", samples=save(tmp_path / "t.cls", CLS)).X, X)


def test_libsvm_features_are_named_by_their_index(tmp_path):
    data = load(save(tmp_path / "t.txt", "# note\n1 0:5 2:1\n-1\n1 1:2 # more\n"))
    assert list(data.feature_names) == ["feature_0", "feature_1", "feature_2"]
    assert_array_equal(data.X, [[5, 0, 1], [0, 0, 0], [0, 2, 0]])


@pytest.mark.filterwarnings("error")
def test_a_sparse_matlab_file_draws_no_warning(tmp_path):
    table = random_table(0)
    data = load(write_mat5(tmp_path / "t.mat", table, as_sparse=True))
    assert_array_equal(data.X, table.X)


def test_a_nan_with_all_bits_set_is_only_a_missing_cell(tmp_path):
    X = np.arange(18, dtype=np.float32).reshape(6, 3) / 7
    X.view(np.int32)[2, 0] = 0x7FFFFFFF  # the NaN that CUDA makes
    np.savez(tmp_path / "t.npz", X=X, dx=["x", "y"] * 3, samples=list("abcdef"))
    assert "Set label= to one of: 'dx'" in refusal(tmp_path / "t.npz")
    assert_array_equal(load(tmp_path / "t.npz", label="dx").X, X)
