"""A square matrix W whose W'W is the inverse of a Hessian, kept up as variables come and go.

It does the job of a Cholesky factor, but is used by products alone. A triangular solve would be a
serial chain as long as the matrix is wide. `spare` is scratch for one row.
"""

import math

from gpufs.backend import Array
from gpufs.backend.kernels import add_scaled, dot, large_routine, routine, share, store, sync
from gpufs.solvers.penalised.team_algebra import combine_rows, multiply


@large_routine
def apply_inverse(W: Array, size: int, vector: Array, spare: Array, out: Array) -> None:
    multiply(W, vector, size, spare)
    combine_rows(W, spare, size, size, out)


@routine
def append(W: Array, size: int, column: Array, diagonal: float, least: float, spare: Array) -> None:
    """Add a variable, given its column of the Hessian. Its pivot counts as at least `least`."""
    row = W[size]
    apply_inverse(W, size, column, spare, row)
    scale = 1 / math.sqrt(max(diagonal - dot(spare, spare, size), least))
    for a in share(size):
        row[a] *= -scale
        W[a, size] = 0.0
    store(row, size, scale)


@large_routine
def remove(W: Array, size: int, gone: int, mirror: Array, spare: Array) -> None:
    """Take a variable out, and give its place to the last one.

    A reflection moves all of its column into the last row, which is then left off.
    """
    last = size - 1
    sync()
    for a in share(size):
        mirror[a] = W[a, gone]
    length = math.sqrt(dot(mirror, mirror, size))
    half_square = length * (length + abs(mirror[last]))
    store(mirror, last, mirror[last] + math.copysign(length, mirror[last]))
    combine_rows(W, mirror, size, size, spare)
    for a in range(last):
        add_scaled(W[a], -mirror[a] / half_square, spare, size)
    sync()
    for a in share(last):
        W[a, gone] = W[a, last]
    sync()
