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
