"""A target, or times and events, from each kind of table."""

import numpy as np
import pandas as pd
import pytest
from described_samples import LAYOUTS, noise, same_partition, shifted
from numpy.testing import assert_array_equal
from scipy import stats

import gpufs
from gpufs.core.outcome import Survival
from gpufs.data.contents import Annotation
from gpufs.data.infer.columns.association import column_p_value
from gpufs.data.infer.columns.response import Response
from gpufs.data.infer.columns.sample_column import SampleColumn
from gpufs.data.new_samples import Schema, read_new_samples
from gpufs.errors import InputError
from gpufs.study.settings import SIGNATURE, Settings

N = 60
RNG = np.random.default_rng(0)
GENES = noise(RNG, N, 40)
IC50 = RNG.normal(0, 2, N).round(4)
MONTHS = np.append(0, RNG.exponential(30, N - 1).round(1))
DIED = RNG.random(N) < 0.6
TARGET, TIMES = {"target": "y1"}, {"time": "y1", "event": "y2"}


def geo_matrix(path, X, about):
    lines = ['!Series_title\t"A series"', "\t".join(["!Sample_geo_accession", *X.index])]
    for key, values in about.items():
        lines.append("\t".join(["!Sample_characteristics_ch1", *(f"{key}: {v}" for v in values)]))
    lines += ["!series_matrix_table_begin", X.T.to_csv(sep="\t", index_label="ID_REF").strip()]
    path.write_text("\n".join([*lines, "!series_matrix_table_end\n"]))


def source(folder, layout, columns, X=GENES):
    """A table, and its sheet or None."""
    about, path = pd.DataFrame(columns, X.index), folder / "table.csv"
    if layout == "frame":
        return X.join(about), None
    if layout == "rows":
        X.join(about).to_csv(path)
    elif layout == "columns":
        about.join(X).T.rename_axis("gene").to_csv(path)
    elif layout == "geo":
        geo_matrix(path, X, about)
    else:
        X.T.rename_axis("gene").to_csv(path)
        about[::-1].to_csv(folder / "sheet.csv")
        return path, folder / "sheet.csv"
    return path, None


@pytest.fixture
def read(tmp_path):
    def read(columns, layout="rows", X=GENES, **keys):
        table, sheet = source(tmp_path, layout, columns, X)
        if layout == "frame":
            return gpufs.Dataset(table, **keys)
        return gpufs.load(table, samples=sheet, **keys)

    return read


@pytest.mark.parametrize("layout", [*LAYOUTS, "geo"])
def test_each_layout_gives_the_outcome_in_training_and_in_new_samples(read, tmp_path, layout):
    codes = {"y1": MONTHS, "y2": 1 + DIED}
    for columns, keys, expected in [
        ({"y1": IC50}, TARGET, [IC50]),
        ({"y1": MONTHS, "y2": np.where(DIED, "1:DECEASED", "0:LIVING")}, TIMES, [MONTHS, DIED]),
        (codes, TIMES | {"event_values": 2}, [MONTHS, DIED]),
    ]:
        data = read(columns, layout, **keys)
        assert_array_equal(data.X, GENES)
        assert_array_equal([getattr(data, key) for key in keys if key != "event_values"], expected)
        table, sheet = source(tmp_path, layout, columns)
        for given, samples in [(table, sheet), (data, None)]:
            new = read_new_samples(given, Schema.of(data), samples=samples, with_labels=True)
            assert_array_equal(new.X, GENES)
            assert_array_equal(new.observed.T, expected)
            assert set(new.labels) == {""}


def test_variables_of_a_numpy_file(tmp_path):
    np.savez(tmp_path / "data.npz", X=GENES.T, target=IC50, months=MONTHS, died=DIED)
    assert_array_equal(gpufs.load(tmp_path / "data.npz", target="target").target, IC50)
    data = gpufs.load(tmp_path / "data.npz", time="months", event="died")
    assert_array_equal(data.X, GENES)
    assert_array_equal([data.time, data.event], [MONTHS, DIED])


@pytest.mark.parametrize(
    ("happened", "censored"),
    [
        (1, 0),
        (1.0, 0.0),
        ("TRUE", "FALSE"),
        ("Yes", "no"),
        ("Dead", "Alive"),
        ("relapse", "censored"),
        ("Relapse", "no_relapse"),
        ("Recurred/Progressed", "DiseaseFree"),
        ("1:DEAD WITH TUMOR", "0:ALIVE OR DEAD TUMOR FREE"),
        ("uncensored", "censored"),
    ],
)
def test_events_as_people_write_them(read, happened, censored):
    words = np.where(DIED, happened, censored)
    assert_array_equal(read({"y1": MONTHS, "y2": words}, **TIMES).event, DIED)
    assert_array_equal(gpufs.Dataset(GENES, time=MONTHS, event=words).event, DIED)


@pytest.mark.parametrize(
    ("name", "happened", "censored"),
    [
        ("status", 2, 1),
        ("status", "B", "A"),
        ("status", "dead", "relapse"),
        ("status", "0:Dead", "1:Alive"),
        ("censored", 0, 1),
        ("is_alive", False, True),
    ],
)
def test_a_doubtful_coding_gets_a_question_that_can_be_answered(read, name, happened, censored):
    columns = {"t": MONTHS, name: np.where(DIED, happened, censored)}
    with pytest.raises(InputError, match=f"Which value of '{name}'.*event_values="):
        read(columns, time="t", event=name)
    assert_array_equal(read(columns, time="t", event=name, event_values=happened).event, DIED)


def changed(values, value):
    values = values.astype(object)
    values[7] = value
    return values


@pytest.mark.parametrize("layout", ["sheet", "frame"])
@pytest.mark.parametrize(
    ("first", "second", "keys", "message"),
    [
        (changed(MONTHS, -1), DIED, TIMES, "time 'y1' is negative for 1 sample: 'S07'"),
        (changed(MONTHS, None), DIED, TIMES, "time 'y1' is missing for 1 sample: 'S07'"),
        (MONTHS, changed(DIED, "unknown"), TIMES, "event 'y2' is missing for 1 sample: 'S07'"),
        (MONTHS, "alive", TIMES, "no events"),
        (5, DIED, TIMES, "time 'y1' is constant"),
        (5, DIED, TARGET, "target 'y1' is constant"),
        (changed(IC50, np.inf), DIED, TARGET, "infinite for 1 sample: 'S07'"),
        (changed(IC50, ">10"), DIED, TARGET, "sample 'S07' has '>10'"),
        (np.where(DIED, "a", "b"), DIED, TARGET, "give it as the label"),
        (MONTHS, DIED, {"time": "y1"}, "time=.* event="),
        (MONTHS, DIED, TIMES | TARGET, "one"),
        (MONTHS, DIED, {"target": "y_1"}, "Unknown target 'y_1'. Did you mean 'y1'"),
        (MONTHS, DIED, TIMES | {"event_values": "dead"}, "value in event_values"),
        (MONTHS, DIED, TIMES | {"covariates": ["y2"]}, "covariates names the event"),
    ],
)
def test_faults_are_named(read, layout, first, second, keys, message):
    with pytest.raises(InputError, match=message):
        read({"y1": first, "y2": second}, layout, **keys)


def test_a_sheet_may_have_units_and_its_own_decimal_mark(read):
    texts = [f"{months} months".replace(".", ",") for months in MONTHS]
    assert_array_equal(read({"y1": texts, "y2": DIED}, "sheet", **TIMES).time, MONTHS)


def test_series_are_paired_by_id():
    about = pd.DataFrame({"t": MONTHS, "e": np.where(DIED, "Dead", "Alive")}, GENES.index)[::-1]
    data = gpufs.Dataset(GENES, time=pd.to_timedelta(about["t"] * 240, "h"), event=about["e"])
    assert data.time == pytest.approx(MONTHS * 10)
    assert_array_equal(data.event, DIED)


def test_new_samples_may_lack_the_outcome_or_code_it_otherwise(read):
    schema = Schema.of(read({"y1": MONTHS, "y2": 1 + DIED}, **TIMES, event_values=2))

    def new(**columns):
        return read_new_samples(GENES.assign(**columns), schema, with_labels=True)

    assert np.isnan(new().observed).all()
    assert_array_equal(new(y1=MONTHS, y2=DIED.astype(int)).observed[:, 1], DIED)
    assert not new(y1=MONTHS, y2=1).observed[:, 1].any()
    gap = new(y1=changed(MONTHS, None), y2=1)
    assert np.argwhere(np.isnan(gap.observed)).tolist() == [[7, 0]]
    assert gap.checksum() != new(y1=MONTHS, y2=1).checksum()
    with pytest.raises(InputError, match="Which value of 'y2'"):
        new(y1=MONTHS, y2=2 + DIED)
    assert read_new_samples(GENES.assign(y1="?!", y2=7), schema).observed is None


def test_many_numbers_are_no_classes_unless_the_user_insists(read):
    ages = 40 + np.arange(N) // 3
    with pytest.raises(InputError, match="target='age'"):
        read({"age": ages}, label="age")
    with pytest.raises(InputError, match="target="):
        gpufs.Dataset(GENES, ages)
    assert len(set(read({"age": ages}, label="age", classes="all").y)) == 20
    assert len(set(read({"class": np.arange(N) % 15}).y)) == 15


@pytest.mark.parametrize("layout", ["rows", "columns", "sheet", "geo"])
def test_an_event_beside_its_time_is_no_label_unless_the_user_insists(read, layout):
    columns = {"dfs_days": MONTHS * 20, "os_months": MONTHS, "os_event": DIED * 1, "er": DIED * 1}
    with pytest.raises(InputError, match="time='os_months' and event='os_event'"):
        read(columns, layout, label="os_event")
    assert_array_equal(read(columns, layout, label="os_event", classes=[0, 1]).y, DIED)
    assert_array_equal(read(columns, layout, label="er").y, DIED)
    course = {"time": np.arange(N) % 3, "status": DIED * 1}
    assert_array_equal(read(course, layout, label="status").y, DIED)


@pytest.mark.parametrize("layout", ["rows", "columns", "sheet"])
def test_a_table_without_a_label_is_told_its_keys(read, layout):
    with pytest.raises(InputError, match="time='time' and event='event'"):
        read({"time": MONTHS, "event": DIED * 1}, layout)
    with pytest.raises(InputError, match="target='target'"):
        read({"target": IC50}, layout)


@pytest.mark.parametrize("layout", ["rows", "columns", "frame"])
@pytest.mark.parametrize("width", [6, 40])
def test_the_outcome_in_other_forms_is_no_feature(read, layout, width):
    X = GENES.iloc[:, :width].assign(G003=IC50 + np.random.default_rng(1).normal(0, 0.2, N))
    copies = {"G900": changed(np.exp(-IC50), np.nan), "coarse": IC50.round(), "hit": IC50 > 0}
    assert list(read({**copies, "y1": IC50}, layout, X, **TARGET).feature_names) == list(X)
    sooner = np.where(np.arange(N) % 2, MONTHS, MONTHS / 3)
    others = {"G900": MONTHS * 30.4, "G901": sooner, "t.dmfs": MONTHS[::-1], "gone": ~DIED * 1}
    columns = {**others, "y1": MONTHS, "y2": DIED}
    assert list(read(columns, layout, X, **TIMES).feature_names) == list(X)
    assert "G901" in read(columns, layout, X, **TIMES, keep="G901").feature_names


def test_rare_mutations_are_no_copies():
    rng = np.random.default_rng(2)
    names = ["".join(rng.choice(list("ABCDEFGH"), 9)) for _ in range(3000)]
    flags = pd.DataFrame(rng.random((20, 3000)) < 0.1, columns=names).astype(int)
    assert gpufs.Dataset(flags, target=IC50[:20]).X.shape == flags.shape


@pytest.mark.parametrize("layout", ["sheet", "frame"])
@pytest.mark.parametrize("keys", [TARGET, TIMES])
def test_patients_runs_and_ages_are_found(read, layout, keys):
    rng = np.random.default_rng(3)
    months, died, pairs = MONTHS[:30].repeat(2), DIED[:30].repeat(2), np.arange(N) // 2
    columns = {
        "y1": months,
        "y2": died,
        "origin": [f"u{pair}" for pair in pairs],
        "plate": np.where((months > 20) ^ (pairs % 10 == 0), "p1", "p2"),
        "age": (70 - months / 3 + rng.normal(0, 4, N)).round(),
        "sex": ["M", "F"] * 30,
    }
    data = read(columns, layout, shifted(GENES, pairs, rng, spread=2), **keys)
    assert same_partition(data.groups, pairs)
    assert same_partition(data.batch, columns["plate"])
    assert list(data.covariates) == ["age"]


def test_a_copy_of_the_target_is_no_default_covariate():
    ages = (50 + 5 * IC50).round()
    data = gpufs.Dataset(GENES.assign(age=ages), target=np.log(ages))
    assert (data.covariates, data.X.shape) == (None, GENES.shape)


def test_the_screen_agrees_with_the_usual_tests():
    def p_value(values, response):
        return column_p_value(SampleColumn.of(Annotation("x", list(map(str, values)))), response)

    arm = IC50 + np.random.default_rng(4).normal(0, 5, N) > 0
    expected = stats.kruskal(IC50[arm], IC50[~arm]).pvalue
    assert p_value(arm, Response.of_target(IC50)) == pytest.approx(expected, rel=0.1, abs=1e-3)
    times = (MONTHS * np.where(arm, 1.5, 1)).round()
    response = Response.of_times(times, DIED)
    assert response.scores == pytest.approx(Survival.of(times, DIED).design[:, 0])
    arms = [stats.CensoredData.right_censored(times[own], ~DIED[own]) for own in (arm, ~arm)]
    assert p_value(arm, response) == pytest.approx(stats.logrank(*arms).pvalue, rel=0.25)


def test_the_built_in_survival_set():
    data = gpufs.load("nki70", covariates=["Age", "diameter"])
    assert (data.X.shape, data.event.sum(), data.feature_names[0]) == ((144, 70), 48, "TSPYL5")
    assert set(data.covariates["diameter"]) == {"<=2cm", ">2cm"}
    assert list(gpufs.load("nki70").covariates) == ["age"]
    assert gpufs.load("nki70", covariates=[]).covariates is None


@pytest.mark.parametrize(
    ("keys", "model"),
    [
        ({"data": "a.csv", **TARGET}, "ridge"),
        ({"data": "a.csv", **TIMES}, "cox"),
        ({"data": ["nki70"]}, "cox"),
        ({"data": gpufs.Dataset(GENES, target=IC50)}, "ridge"),
    ],
)
def test_default_methods_follow_the_outcome(keys, model):
    study, signature = Settings.parse(keys), Settings.parse(SIGNATURE | keys)
    assert (study.selectors, study.classifiers) == (("score_test",), (model,))
    candidates = ("score_test", "elastic_net") if model == "ridge" else ("stable", "score_test")
    assert (signature.selectors, signature.classifiers) == (candidates, (model,))


def test_classes_keep_their_defaults_and_their_methods():
    study = Settings.parse({"data": "colon", "signature": True})
    assert (study.selectors, study.classifiers) == (("fisher",), ("nb", "knn", "svm"))
    with pytest.raises(InputError, match="fisher takes classes"):
        gpufs.run_study("nki70", selectors="fisher")
