"""The benchmark sets that ship with gpufs. NOTICE.md says where each one comes from."""

from importlib.resources import files

import numpy as np

from gpufs.data.dataset import Dataset

# name: (citation, note)
EMBEDDED = {
    "colon": ("Alon et al. 1999, PNAS 96:6745", "Raw intensities."),
    "leukemia": (
        "Golub et al. 1999, Science 286:531",
        "The 3571-gene version: filtered, logged and standardised by sample (Dudoit et al. 2002), "
        "without probe ids. All 7129 raw probes are in leukemia_raw.",
    ),
    "srbct": ("Khan et al. 2001, Nat Med 7:673", "Ratios, not logged; named by clone id."),
    "zoo": ("Forsyth 1990, UCI Machine Learning Repository", "Without the animals' names."),
    "dermatology": (
        "Güvenir, Demiröz and Ilter 1998, Artif Intell Med 13:147",
        "The 358 complete rows of the original 366.",
    ),
    "promoters": (
        "Harley and Reynolds 1987; Towell, Shavlik and Noordewier 1990, "
        "UCI Machine Learning Repository",
        "DNA bases at 57 positions.",
    ),
    "splice": (
        "Noordewier, Towell and Shavlik 1991, UCI Machine Learning Repository",
        "DNA bases at 60 positions.",
    ),
    "mfeat_factors": (
        "van Breukelen, Duin, Tax and den Hartog 1998, Kybernetika 34:381",
        "Profile correlations of handwritten digits.",
    ),
    "arrhythmia": (
        "Güvenir, Acar, Demiröz and Çekin 1997, Computers in Cardiology",
        "Measurements from 12-lead ECGs.",
    ),
}


def load_embedded(name: str) -> Dataset:
    citation, note = EMBEDDED[name]
    with (files("gpufs.data") / "sets" / f"{name}.npz").open("rb") as file, np.load(file) as saved:
        return Dataset(
            saved["X"],
            saved["y"],
            feature_names=saved["feature_names"],
            categorical=saved["categorical"],
            name=name,
            citation=citation,
            notes=[note],
        )
