"""AnnData files. The table is X, or the layer or `raw` named after a #."""

import warnings
from pathlib import Path

import pandas as pd

from gpufs.data.contents import Annotation, Contents, Sheet
from gpufs.data.formats.arrays import dense, value_text
from gpufs.data.formats.files import optional
from gpufs.data.infer.feature_annotations import name_features
from gpufs.data.limits import check_size
from gpufs.data.request import Request
from gpufs.errors import InputError, unknown


def read(path: Path, request: Request, sheet: Sheet | None) -> Contents:
    h5py = optional("h5py")
    optional("anndata")
    from anndata.io import read_elem

    with h5py.File(path, "r") as file, warnings.catch_warnings():
        warnings.simplefilter("ignore")  # anndata's advice on rewriting older files
        if not isinstance(file.get("obs"), h5py.Group):
            raise InputError(
                "This is not an AnnData file, or is older than anndata 0.7. Save it again with "
                "write_h5ad."
            )
        places = {"X": "X", "raw": "raw/X"} | {n: f"layers/{n}" for n in file.get("layers", [])}
        places = {name: place for name, place in places.items() if place in file}
        part = request.part or "X"
        if part not in places:
            raise unknown("layer", part, places)
        node = file[places[part]]
        check_size(*node.attrs.get("shape", getattr(node, "shape", None)), copies=2)
        obs, var = read_elem(file["obs"]), read_elem(file["raw/var" if part == "raw" else "var"])
        cells = dense(read_elem(node))
    if cells.shape != (len(obs), len(var)):  # reported as a damaged file
        raise ValueError(f"X is {cells.shape}, but obs and var have {len(obs)} and {len(var)} rows")
    contents = Contents(
        cells,
        _texts(var.index),
        sample_names=_texts(obs.index),
        annotations=[Annotation(str(name), _texts(obs[name])) for name in obs],
        typed=True,
    )
    if others := [f"#{name}" for name in places if name != part]:
        contents.notes.append(
            f"Took {part}. For another matrix, add {' or '.join(others)} to the path."
        )
    about = [Annotation(str(n), _texts(var[n])) for n in var if var[n].dtype.kind in "OUT"]
    name_features(contents, about, None)
    return contents


def _texts(values: pd.Series | pd.Index) -> list[str]:
    return ["" if pd.isna(value) else value_text(value) for value in values.tolist()]
