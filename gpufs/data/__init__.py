"""Datasets: the built-in ones, and readers for users' files."""

from gpufs.data.checks import encode_labels
from gpufs.data.dataset import Dataset
from gpufs.data.encoding import encode_frame
from gpufs.data.sets.fetched import Unavailable

__all__ = ["Dataset", "Unavailable", "encode_frame", "encode_labels"]
