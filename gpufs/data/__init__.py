"""Datasets: the built-in ones, and readers for users' files."""

from gpufs.data.dataset import Dataset
from gpufs.data.encoding import encode_frame
from gpufs.data.fetched import Unavailable
from gpufs.data.loading import load
from gpufs.data.per_sample import encode_labels

__all__ = ["Dataset", "Unavailable", "encode_frame", "encode_labels", "load"]
