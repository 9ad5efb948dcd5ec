"""The benchmark sets that ship with gpufs. NOTICE.md says where each one comes from."""

from importlib.resources import files
from typing import IO

import numpy as np

from gpufs.data.contents import Annotation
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
    "nki70": (
        "van de Vijver et al. 2002, NEJM 347:1999",
        "Years to metastasis or death in breast cancer. The 70 genes are a published signature, "
        "so scores on them say nothing of choosing among all genes. The clinical columns are "
        "diameter, nodes, er, grade and age.",
    ),
}
SURVIVAL = ("nki70",)  # these have times, events and clinical columns


def load_embedded(name: str) -> Dataset:
    citation, note = EMBEDDED[name]
    with _opened(name) as file, np.load(file) as saved:
        return Dataset(
            saved["X"],
            **{key: saved[key] for key in ("y", "time", "event") if key in saved},
            feature_names=saved["feature_names"],
            categorical=saved["categorical"],
            name=name,
            citation=citation,
            notes=[note],
        )


def clinical_columns(name: str) -> list[Annotation]:
    """What a set says of its samples besides their outcome."""
    if name not in SURVIVAL:
        return []
    with _opened(name) as file, np.load(file) as saved:
        clinical = saved["clinical"]
    return [Annotation(key, clinical[key].tolist()) for key in clinical.dtype.names]


def _opened(name: str) -> IO[bytes]:
    return (files("gpufs.data") / "sets" / f"{name}.npz").open("rb")
