"""New samples must come back in the training table's columns and codes, from any source."""

import gzip
from dataclasses import replace

import msgspec
import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import io, sparse
from table_files import LEVELS, WRITERS, Table, random_table, save, write_h5ad, write_rows

from gpufs import load
from gpufs.data import Dataset
from gpufs.data.new_samples import Reading, Schema, read_new_samples
from gpufs.errors import GpufsWarning, InputError

pytestmark = pytest.mark.filterwarnings("error::gpufs.GpufsWarning")

nan = np.nan
COUNTS = pd.DataFrame(np.random.default_rng(0).poisson(20, (12, 4)), columns=list("abcd"))
TABLE = COUNTS.assign(dx=["x", "y"] * 6)
Y = TABLE["dx"]
GENES = Schema.of(Dataset(COUNTS, Y))
NAMELESS = Schema.of(Dataset(COUNTS.to_numpy(), Y))


def saved(frame, path, turned=False):
    frame = frame.set_axis([f"s{i}" for i in range(len(frame))])
    (frame.T if turned else frame).to_csv(path, index_label="gene" if turned else "sample")
    return path


def schema_of(table):
    levels = dict.fromkeys(np.flatnonzero(table.categorical).tolist(), LEVELS)
    return Schema("train", table.genes, None, levels, sorted(set(table.y)), Reading())


def part_of(table, rows, columns):
    return Table(
        table.X[np.ix_(rows, columns)],
        [table.y[i] for i in rows],
        [table.genes[j] for j in columns],
        [table.samples[i] for i in rows],
        table.categorical[columns],
    )


def refusal(source, schema=GENES, **options):
    with pytest.raises(InputError) as caught:
        read_new_samples(source, schema, **options)
    assert "\n" not in str(caught.value)
    return str(caught.value)


@pytest.mark.parametrize("n_samples", [1, 2, 5])
@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_with_its_label_and_its_columns_reordered(kind, n_samples, tmp_path):
    name, write, has_levels = WRITERS[kind]
    table = random_table(n_samples + len(kind), categorical=has_levels)
    rng = np.random.default_rng(0)
    rows = rng.permutation(len(table.y))[:n_samples]
    columns = rng.permutation(len(table.genes))[1:]
    part = part_of(table, rows, columns)
    path = write(tmp_path / name, part)
    present = np.isin(np.arange(len(table.genes)), columns)
    for with_labels in (False, True):
        new = read_new_samples(path, schema_of(table), with_labels=with_labels)
        assert_allclose(new.X, np.where(present, table.X[rows], nan), rtol=1e-15)
        assert_array_equal(new.has_feature, present)
        assert list(new.sample_names) == part.samples
        assert list(new.labels) == (part.y if with_labels else [""] * n_samples)


def write_arff(path, frame):
    kinds = ["real" if frame[name].dtype.kind == "f" else "string" for name in frame]
    lines = ["@relation new", "@attribute id string"]
    lines += [f"@attribute {name} {kind}" for name, kind in zip(frame, kinds, strict=True)]
    save(path, "\n".join([*lines, "@data", frame.to_csv(header=False, na_rep="?")]))


def write_orange(path, frame):
    kinds = ["continuous" if frame[name].dtype.kind == "f" else "discrete" for name in frame]
    top = [["id", *frame], ["string", *kinds], ["meta", *[""] * len(kinds)]]
    write_rows(path, top + frame.reset_index().to_numpy(object).tolist(), delimiter="\t")


def write_gct(path, frame):
    body = frame.T.reset_index(names="Name")
    body.insert(1, "Description", "na")
    save(path, f"#1.2\n{len(body)}\t{len(frame)}\n" + body.to_csv(sep="\t", index=False))


def write_geo(path, frame):
    table = frame.T.to_csv(sep="\t", index_label="ID_REF")
    save(path, f"!Series_title\tx\n!series_matrix_table_begin\n{table}!series_matrix_table_end\n")


def write_anndata(path, frame):
    anndata = pytest.importorskip("anndata")
    with pd.option_context("future.infer_string", False):
        obs, var = (pd.DataFrame(index=[str(name) for name in axis]) for axis in frame.axes)
        anndata.AnnData(frame.to_numpy(), obs=obs, var=var).write_h5ad(path)


# The file's name, its writer, and whether it can hold text. Each is given a frame either way up.
FRAME_WRITERS = {
    "t.csv": (lambda path, frame: frame.to_csv(path), True),
    "t.tsv.gz": (lambda path, frame: frame.to_csv(path, sep="\t", index_label="id"), True),
    "t.xlsx": (lambda path, frame: frame.to_excel(path), True),
    "t.parquet": (lambda path, frame: frame.rename(columns=str).to_parquet(path), False),
    "t.arff": (write_arff, False),
    "t.tab": (write_orange, False),
    "t.gct": (write_gct, False),
    "t_series_matrix.txt": (write_geo, False),
    "t.h5ad": (write_anndata, False),
}


def with_junk(frame):
    n = len(frame)
    junk = {
        "when": pd.date_range("2024-01-01", periods=n).astype(str),
        "remark": [f"note {i}" for i in range(n)],
        "lod": ["<0.1", "3", "n.d."][:n],
        "class": None,
    }
    return pd.concat([pd.DataFrame(junk, frame.index), frame], axis=1)


@pytest.mark.parametrize("ids", [["s9"], [1], [103, 7, 58]], ids=str)
@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("name", FRAME_WRITERS)
def test_every_format_without_a_label_and_with_other_columns(name, turned, ids, tmp_path):
    write, holds_text = FRAME_WRITERS[name]
    values = COUNTS[: len(ids)].set_axis(ids) + 0.5
    frame = values[list("cadb")].assign(ratio=np.inf)
    frame = with_junk(frame) if holds_text else frame
    write(tmp_path / name, frame.T if turned else frame)
    for with_labels in (False, True):
        new = read_new_samples(tmp_path / name, GENES, with_labels=with_labels)
        assert_array_equal(new.X, values)
        assert list(new.sample_names) == [str(name) for name in ids]
        assert list(new.labels) == [""] * len(ids)


@pytest.mark.parametrize("n_samples", [1, 3])
@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize("name", ["t.npz", "t.mat", "sparse.npz", "other.npz"])
def test_a_nameless_matrix_is_oriented_by_the_training_width(name, turned, n_samples, tmp_path):
    X = COUNTS.to_numpy(float)[:n_samples]
    path, matrix = tmp_path / name, X.T if turned else X
    if name == "t.mat":
        io.savemat(path, {"X": matrix})
    elif name == "sparse.npz":
        sparse.save_npz(path, sparse.csr_array(matrix))
    else:
        np.savez(path, **{"X" if name == "t.npz" else "values": matrix.squeeze()})
    assert_array_equal(read_new_samples(path, NAMELESS).X, X)
    with pytest.warns(GpufsWarning, match="have no names"):
        assert_array_equal(read_new_samples(path, GENES).X, X)
    wider = Schema.of(Dataset(np.eye(12)[:, :5], Y))
    assert refusal(path, wider).startswith(f"{name}: The matrix is")


def test_text_tables_whose_features_lack_names(tmp_path):
    path = saved(TABLE.rename(columns={"b": ""}), tmp_path / "t.csv")
    data = load(path, label="dx")
    assert_array_equal(read_new_samples(path, Schema.of(data)).X, COUNTS)
    moved = save(tmp_path / "u.csv", "id,a,c,,d\ns,1,3,9,4\n")
    assert_array_equal(read_new_samples(moved, Schema.of(data)).X, [[1, nan, 3, 4]])
    without_ids = save(tmp_path / "v.csv", "p,q\n1,5\n2,6\n3,7\n4,8\n")
    assert_array_equal(read_new_samples(without_ids, NAMELESS).X, [[1, 2, 3, 4], [5, 6, 7, 8]])


def test_a_square_matrix_needs_its_orientation(tmp_path):
    X = COUNTS.to_numpy(float)[:4]
    np.savez(tmp_path / "t.npz", X=X.T, y=[1, 2, 3, 4])
    assert "Set orientation=" in refusal(tmp_path / "t.npz", NAMELESS)
    assert_array_equal(read_new_samples(tmp_path / "t.npz", NAMELESS, orientation="columns").X, X)


@pytest.mark.parametrize("dropped", [0, 1, 3])
def test_made_up_names_count_the_columns_that_training_dropped(dropped, tmp_path):
    np.savez(tmp_path / "t.npz", X=COUNTS, y=Y.to_numpy(str))
    data = load(tmp_path / "t.npz", drop=f"feature_{dropped + 1}")
    for source in (tmp_path / "t.npz", COUNTS.to_numpy(), data.X, data):
        assert_array_equal(read_new_samples(source, Schema.of(data)).X, data.X)
    wider = Dataset(np.eye(12)[:, :5], Y)
    assert "5 features without names" in refusal(wider, Schema.of(data))


@pytest.mark.parametrize(
    ("text", "X"),
    [
        ("0 2:1.5\n", [[0, 1.5, 0, 0]]),
        ("1:2 3:4\n2:1\n", [[2, 0, 4, 0], [0, 1, 0, 0]]),
        ("? 4:1\n", [[0, 0, 0, 1]]),
        ("1\n", [[0, 0, 0, 0]]),
    ],
)
def test_libsvm_omits_zeros_and_may_lack_labels(text, X, tmp_path):
    path = save(tmp_path / "t.svm.gz", gzip.compress(text.encode()))
    new = read_new_samples(path, NAMELESS)
    assert_array_equal(new.X, X)
    assert new.has_feature.all()


def test_libsvm_indices_outside_the_training_table(tmp_path):
    assert "start at 0" in refusal(save(tmp_path / "t.svm", "1 0:1 3:2\n"), NAMELESS)
    with pytest.warns(GpufsWarning, match="indices up to 6"):
        new = read_new_samples(save(tmp_path / "t.svm", "1 1:1 6:2\n"), NAMELESS)
    assert_array_equal(new.X, [[1, 0, 0, 0]])


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("gene,value\nd,4\na,1.5\nb,2\nc,3\n", "value"),
        ("gene\t17\nd\t4\na\t1.5\nb\t2\nc\t3\n", "17"),
        ("d,4\na,1.5\nb,2\nc,3\n", "sample_1"),
        ("other 0.25\nd 4\na 1.5\nb 2\nc 3\n", "sample_1"),
        ("d;4\na;1,5\nb;2\nc;3", "sample_1"),
        ("4,d\n1.5,a\n2,b\n3,c\n", "sample_1"),
        ("d,the fourth,4\na,the first,1.5\nb,the second,2\nc,the third,3\n", "sample_1"),
        ("panel,assay,P7\nx,D,4\nx,A,1.5\ny,B,2\ny,C,3\ny,e,failed\n", "P7"),
        ("a,b,c,d\n1.5,2,3,4\n", "sample_1"),
        ("id,a,b,c,d\nT7,1.5,2,3,4\nTotal,1.5,2,3,4\n", "T7"),
        ("tube,d,a,b,c\nT7,4,1.5,2,3\n", "T7"),
        ("taken,id,d,a,b,c\n2024-01-01,007,4,1.5,2,3\n", "007"),
    ],
)
def test_one_sample_as_people_write_it(text, name, tmp_path):
    new = read_new_samples(save(tmp_path / "t.txt", text), GENES)
    assert_array_equal(new.X, [[1.5, 2, 3, 4]])
    assert list(new.sample_names) == [name]


def test_tables_in_memory():
    values = COUNTS[:3].set_axis(["p", "q", "r"])
    frame = with_junk(values[list("dcba")]).assign(lists=[[1], [], [2]], span=pd.Timedelta(1))
    in_column = frame.reset_index(names="sample")
    data = Dataset(values[list("dcba")], list("xyx"))
    for source in (frame, frame.T, in_column, frame.T.reset_index(names="gene"), data):
        new = read_new_samples(source, GENES)
        assert_array_equal(new.X, values)
        assert list(new.sample_names) == ["p", "q", "r"]
    for source in (frame.loc["q"], frame.loc[["q"]], frame.T[["q"]], in_column[1:2]):
        new = read_new_samples(source, GENES)
        assert_array_equal(new.X, values[1:2])
        assert list(new.sample_names) == ["q"]
    X = values.to_numpy(float)
    for source in (X, X.tolist(), X.astype(str), sparse.csr_array(X), X[0], X[0].tolist()):
        new = read_new_samples(source, GENES)
        assert_array_equal(new.X, X[: len(new.X)])
        assert new.X.flags.c_contiguous
        assert not np.shares_memory(new.X, X)
    with pytest.warns(GpufsWarning, match="have no names"):
        assert_array_equal(read_new_samples(pd.DataFrame(X), GENES).X, X)
    assert "has 3 features without names" in refusal(X[:, :3])
    assert "can't be a dict" in refusal({"a": 1})


@pytest.mark.parametrize("n_samples", [1, 4, 12])
def test_features_and_samples_that_are_both_numbered(n_samples, tmp_path):
    frame = pd.DataFrame(COUNTS.to_numpy())
    schema, part = Schema.of(Dataset(frame, Y)), frame[:n_samples]
    assert_array_equal(read_new_samples(part, schema).X, part)
    part.T.to_csv(tmp_path / "t.csv", index_label="gene")
    assert_array_equal(read_new_samples(tmp_path / "t.csv", schema).X, part)
    part.to_csv(tmp_path / "t.csv")
    if n_samples == 1:
        assert_array_equal(read_new_samples(tmp_path / "t.csv", schema).X, part)
        assert_array_equal(read_new_samples(part.T, schema).X, part)
    else:
        assert "unclear where the samples are" in refusal(tmp_path / "t.csv", schema)


@pytest.mark.parametrize("turned", [False, True])
def test_levels_are_matched_by_their_text(turned, tmp_path):
    train = {"snp": ["AA", "Aa"] * 2, "smoker": ["no", "yes"] * 2, "grade": [1, 3] * 2}
    train["region"] = pd.Categorical(["EU", "NA"] * 2)
    schema = Schema.of(Dataset(pd.DataFrame(train), list("xyxy"), categorical="grade"))
    new = {"snp": ["Aa", "aa", "NA"], "smoker": ["YES ", "ex", "no"], "grade": ["3.0", "2b", "1"]}
    frame = pd.DataFrame(new | {"region": ["NA", "eu", None]})
    expected = [[1, 1, 1, 1], [2, 2, 2, 0], [nan, 0, 0, nan]]
    for source in (saved(frame, tmp_path / "t.csv", turned), frame, frame.to_numpy(object)):
        assert_array_equal(read_new_samples(source, schema).X, expected)


def test_an_array_of_codes():
    frame = pd.DataFrame({"site": ["left", "right"] * 2, "grade": [1, 2] * 2})
    data = Dataset(frame, list("xyxy"))
    assert_array_equal(read_new_samples(data.X, Schema.of(data)).X, data.X)
    graded = Dataset(frame, list("xyxy"), categorical="grade")
    assert_array_equal(read_new_samples(data.X, Schema.of(graded)).X, graded.X)
    assert_array_equal(read_new_samples(graded, Schema.of(graded)).X, graded.X)
    with pytest.warns(GpufsWarning, match="seems to hold codes for 'grade'"):
        read_new_samples(graded.X, Schema.of(graded))


@pytest.mark.parametrize("turned", [False, True])
@pytest.mark.parametrize(
    ("name", "values", "options"),
    [
        ("pair", np.arange(12) // 2 * 100, {"groups": "pair"}),
        ("pair", [*"1122334455", "6a", "6a"], {"groups": "pair"}),
        ("plate", np.arange(12) // 6 * 100, {"batch": "plate"}),
        ("class", [-1, 1, 1] * 4, {}),
        ("batch", [1, 2, 3] * 4, {"categorical": "batch"}),
    ],
)
def test_the_same_columns_are_features(name, values, options, turned, tmp_path):
    path = saved(TABLE.assign(**{name: values}), tmp_path / "t.csv", turned)
    data = load(path, label="dx", **options)
    new = read_new_samples(path, Schema.of(data), with_labels=True)
    assert new.has_feature.all()
    assert_array_equal(new.X, data.X)
    assert list(new.labels) == list(data.y)


def test_a_gene_that_is_named_as_the_label_stays(tmp_path):
    genes = COUNTS.rename(columns={"a": "ESR1"})
    data = load(saved(genes.assign(esr1=Y), tmp_path / "t.csv"), label="esr1")
    path = saved(genes.assign(label=Y), tmp_path / "u.csv")
    new = read_new_samples(path, Schema.of(data), with_labels=True)
    assert list(data.feature_names) == ["ESR1", "b", "c", "d"]
    assert new.has_feature.all()
    assert list(new.labels) == list(Y)
    without = read_new_samples(genes.drop(columns="ESR1").assign(esr1=1), Schema.of(data))
    assert list(without.has_feature) == [False, True, True, True]


def test_a_class_named_null_is_scored(tmp_path):
    path = saved(COUNTS.assign(dx=["WT", "null"] * 6), tmp_path / "t.csv")
    schema = Schema.of(load(path, label="dx", classes=["WT", "null"]))
    assert list(read_new_samples(path, schema, with_labels=True).labels) == ["WT", "null"] * 6


@pytest.mark.parametrize(("ours", "theirs"), [(float, int), (int, float), (float, float)])
def test_classes_match_as_whole_numbers_however_they_are_spelt(ours, theirs, tmp_path):
    y = np.arange(12) % 2
    data = Dataset(COUNTS, y.astype(ours))
    path = saved(COUNTS.assign(label=y.astype(theirs)), tmp_path / "t.csv")
    for source in (path, Dataset(COUNTS, y.astype(theirs))):
        new = read_new_samples(source, Schema.of(data), with_labels=True)
        assert list(new.labels) == [str(label) for label in data.y]


@pytest.mark.parametrize("turned", [False, True])
def test_labels_from_a_sheet_in_another_order(turned, tmp_path):
    path = saved(COUNTS[:3], tmp_path / "t.csv", turned)
    sheet = save(tmp_path / "s.csv", "sample,dx\ns2,X\ns0,z\ns1,\n")
    with pytest.warns(GpufsWarning, match="t has classes that data lacks: 'z'"):
        new = read_new_samples(path, GENES, samples=sheet, label="dx", with_labels=True)
    assert list(new.labels) == ["z", "", "x"]
    with pytest.warns(GpufsWarning, match="s.csv lacks the label"):
        read_new_samples(path, GENES, samples=sheet, with_labels=True)
    assert "Unknown label 'dz'" in refusal(path, samples=sheet, label="dz", with_labels=True)


def test_nothing_about_labels_can_fail_unless_they_are_wanted(tmp_path):
    write_gct(tmp_path / "t.gct", COUNTS[:2])
    save(tmp_path / "t.cls", "3 2 1\n# x y\n0 1 1\n")
    head = "@relation t\n@attribute a real\n@attribute class {x,y}\n@data\n"
    np.savez(tmp_path / "t.npz", X=COUNTS[:2], genes=list("abcd"), y=[1, 2, 3, 4])
    for path in (
        tmp_path / "t.gct",
        tmp_path / "t.npz",
        save(tmp_path / "t.arff", head + "1,unknown\n2,x\n"),
        save(tmp_path / "t.csv", "a,class,class\n1,x,y\n2,x,x\n"),
        save(tmp_path / "u.csv", "a,class\n1,xx\n2,xx\n3,x"),
    ):
        assert path.name in refusal(path, with_labels=True)
        assert set(read_new_samples(path, GENES, samples="absent.csv").labels) == {""}


def test_the_last_attribute_of_an_arff_file_may_be_a_feature(tmp_path):
    schema = replace(GENES, levels={3: ["x", "y"]})
    text = "@relation t\n@attribute a real\n@attribute d {x,y}\n@data\n1,y\n"
    new = read_new_samples(save(tmp_path / "t.arff", text), schema, with_labels=True)
    assert_array_equal(new.X, [[1, nan, nan, 1]])
    assert list(new.labels) == [""]


def test_symbols_and_repeated_names_are_matched(tmp_path):
    table = Table(
        COUNTS.to_numpy(float), list(Y), ["e1", "e2", "e3", "e4"], list("ABCDEFGHIJKL"), []
    )
    data = load(write_h5ad(tmp_path / "t.h5ad", table, var={"symbol": ["TP53", "MYC", "MYC", ""]}))
    for source in (tmp_path / "t.h5ad", data):
        assert_array_equal(read_new_samples(source, Schema.of(data)).X, data.X)
    by_symbol = save(tmp_path / "u.csv", "gene,s\nMyc,1\nTp53,2\n")
    assert_array_equal(read_new_samples(by_symbol, Schema.of(data)).X, [[2, nan, nan, nan]])

    twice = replace(GENES, feature_names=["a", "b", "a_2", "d"])
    same = save(tmp_path / "v.csv", "id,a,b,a,other,d\ns,1,2,3,9,4\n")
    assert_array_equal(read_new_samples(same, twice).X, [[1, 2, 3, 4]])
    reordered = save(tmp_path / "v.csv", "id,b,a,a,d\ns,2,1,3,4\n")
    assert_array_equal(read_new_samples(reordered, twice).X, [[nan, 2, nan, 4]])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,a,b\ns1,1,<LOD\n", "t.csv: Feature 'b' holds numbers, but sample 's1' has '<LOD'"),
        ("gene,s1\na,1\nb,inf\n", "t.csv: Sample 's1' has an infinite value for feature 'b'"),
        ("id,e,f\ns1,1,2\n", "t.csv: It has none of data's features by name"),
        ("gene,s1,s2\na,1,high\nb,2,3\n", "sample 's2' has 'high'"),
        ("id\ta\tb\ns1\t1,234\t2\n", "Set decimal="),
    ],
)
def test_faults_in_the_models_own_features_are_named(text, message, tmp_path):
    assert message in refusal(save(tmp_path / "t.csv", text))


def test_a_column_of_words_among_the_samples_is_not_left_out_in_silence(tmp_path):
    path = save(tmp_path / "t.csv", "gene,s1,s2,s3\na,1,failed,2\nb,2,failed,3\n")
    with pytest.warns(GpufsWarning, match="Took 's2' for notes"):
        assert list(read_new_samples(path, GENES).sample_names) == ["s1", "s3"]


def test_options_override_the_schema_and_its_decimal_mark_yields_to_evidence(tmp_path):
    schema = replace(GENES, reading=Reading(decimal=","))
    open_to_doubt = save(tmp_path / "t.tsv", "id\ta\tb\ns1\t1.234\t2\ns2\t5\t6\n")
    assert read_new_samples(open_to_doubt, schema).X[0, 0] == 1234
    new = read_new_samples(open_to_doubt, schema, decimal="point", drop=["s2", "b"])
    assert_array_equal(new.X, [[1.234, nan, nan, nan]])
    assert list(new.sample_names) == ["s1"]
    with_points = save(tmp_path / "u.tsv", "id\ta\tb\ns1\t1.234\t2.5\n")
    assert read_new_samples(with_points, schema).X[0, 0] == 1.234
    assert "Unknown name in drop 's3'" in refusal(open_to_doubt, drop="s3")


def test_a_schema_survives_json_and_names_no_sample(tmp_path):
    path = saved(TABLE.assign(site=["l", "r"] * 6), tmp_path / "t.csv")
    schema = Schema.of(load(path, label="dx", drop=["s3", "b"], categorical="c"))
    text = msgspec.json.encode(schema)
    assert msgspec.json.decode(text, type=Schema) == schema
    assert schema.reading == Reading("dx", None, ["c"], ["b", "sample", "dx"])
    assert b"s3" not in text


def test_the_checksum_sees_every_part():
    X = np.random.default_rng(0).normal(size=(14, 20))
    data = Dataset(X[:12], Y)
    new = read_new_samples(X[10:], Schema.of(data))
    changes = {"X": new.X + 1, "labels": new.labels + "x", "sample_names": new.sample_names + "x"}
    sums = {replace(new, **{key: value}).checksum() for key, value in changes.items()}
    assert len(sums | {new.checksum()}) == 4
    assert new.checksum() == read_new_samples(X[10:].copy(), Schema.of(data)).checksum()
