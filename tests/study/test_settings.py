import numpy as np
import pytest
from sklearn.tree import DecisionTreeClassifier

from gpufs.errors import InputError
from gpufs.study.settings import Settings


def test_estimators_of_one_type_are_numbered_and_a_repeated_name_counts_once():
    trees = [DecisionTreeClassifier(max_depth=depth) for depth in (1, 2, 3)]
    settings = Settings.parse({"classifiers": ["nb", *trees, "nb"]})
    tree = "DecisionTreeClassifier"
    assert settings.classifiers == ("nb", tree, f"{tree}_2", f"{tree}_3")
    assert settings.parameters()[f"{tree}_2"]["max_depth"] == 2


@pytest.mark.parametrize("kind", [list, set, np.array, iter])
def test_a_signature_takes_classifiers_in_any_collection_and_needs_one(kind):
    assert Settings.parse({"signature": True, "classifiers": kind(["nb"])}).classifiers == ("nb",)
    with pytest.raises(InputError, match="needs a classifier"):
        Settings.parse({"signature": True, "classifiers": kind([])})


@pytest.mark.parametrize(
    "keys",
    [
        {"k.most": 3},
        {"l1svm": 3, "l1svm.C": 1},
        {"classifiers": "tree", "tree": DecisionTreeClassifier(), "tree.max_depth": 3},
    ],
)
def test_a_key_inside_one_that_has_none_is_named(keys):
    with pytest.raises(InputError, match=f"Unknown key '{list(keys)[-1]}'"):
        Settings.parse(keys)


@pytest.mark.parametrize(
    ("key", "most"),
    [
        ("permutations", 1_000_000),
        ("repeats", 10_000),
        ("shards", 10_000),
        ("threads", 1024),
        ("bags", 100_000),
        ("single_bags", 10_000),
        ("random_forest.n_estimators", 100_000),
    ],
)
def test_a_limit_is_allowed_and_more_is_refused_by_name(key, most):
    Settings.parse({key: most})
    with pytest.raises(InputError, match=f"{key} can be at most {most:,}, not"):
        Settings.parse({key: most + 1})


@pytest.mark.parametrize(
    "keys",
    [{"k": "1..1000000000"}, {"k": range(1, 10**9)}, {"bags": range(10**9)}],
)
def test_a_huge_range_is_refused_without_being_listed(keys):
    with pytest.raises(InputError, match="at most 100,000"):
        Settings.parse(keys)
