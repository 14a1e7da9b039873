"""SciPy's BLAS and LAPACK, called in place and without the GIL.

SciPy's own wrappers hold the GIL, which would serialise the folds and starve the heartbeat.
Matrices are column-major doubles, and of a symmetric one only the lower triangle counts.
"""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np
from numba.extending import get_cython_function_address
from scipy.linalg import LinAlgError, solveh_banded

from app.engine.base import Floats, Integers

# Reducing a matrix to tridiagonal form costs about as much as this many Cholesky factors.
_FACTORS_PER_REDUCTION = 5
_PANEL = 64

_Argument = bytes | int | float | np.ndarray


def solve_shifted(matrix: Floats, b: Floats, shifts: Floats) -> Floats:
    """Column k solves (matrix + shifts[k]·I)x = b, or is NaN if that is not positive definite.

    The matrix is overwritten.
    """
    if len(shifts) > _FACTORS_PER_REDUCTION and len(b) > 1:
        return _solve_tridiagonal(matrix, b, shifts)
    solutions = [_solve(matrix.copy(order="F"), b, shift) for shift in shifts[:-1]]
    return np.column_stack([*solutions, _solve(matrix, b, shifts[-1])])


def factorise(matrix: Floats) -> bool:
    """Overwrite with the Cholesky factor, and say whether there is one."""
    return _lapack("dpotrf", b"L", len(matrix), matrix, len(matrix)) == 0


def invert_factorised(factor: Floats) -> None:
    """Overwrite a Cholesky factor L with the inverse of LLᵀ."""
    _lapack("dpotri", b"L", len(factor), factor, len(factor))


def whitening(matrix: Floats, tolerance: float) -> tuple[Integers, Floats]:
    """Independent rows by pivoted Cholesky, and the inverse of the factor of their submatrix."""
    n = len(matrix)
    pivots = np.empty(n, np.intc)
    found = np.zeros(1, np.intc)
    _lapack("dpstrf", b"L", n, matrix, n, pivots, found, tolerance, np.empty(2 * n))
    rank = int(found[0])
    _lapack("dtrtri", b"L", b"N", rank, matrix, n)
    return pivots[:rank] - 1, np.asfortranarray(np.tril(matrix[:rank, :rank]))


def multiply_triangular(lower: Floats, columns: Floats) -> None:
    """columns ← lower @ columns."""
    m, n = columns.shape
    _call("blas", "dtrmm", b"L", b"L", b"N", b"N", m, n, 1.0, lower, m, columns, m)


def add_outer_products(total: Floats, columns: Floats) -> None:
    """total += columns @ columnsᵀ."""
    m, n = columns.shape
    _call("blas", "dsyrk", b"L", b"N", m, n, 1.0, columns, m, 1.0, total, m)


def _solve(matrix: Floats, b: Floats, shift: float) -> Floats:
    n = len(b)
    x = b.copy()
    matrix[np.diag_indices(n)] += shift
    failed = _lapack("dposv", b"L", n, 1, matrix, n, x, n)
    return np.full(n, np.nan) if failed else x


def _solve_tridiagonal(matrix: Floats, b: Floats, shifts: Floats) -> Floats:
    """With matrix = QTQᵀ, each shift costs only a tridiagonal solve."""
    n = len(b)
    work = np.empty(_PANEL * (len(b) + len(shifts) + 2 * _PANEL))
    bands = np.zeros((2, n))
    reflectors = np.empty(n)
    rotated = b.copy()
    _lapack("dsytrd", b"L", n, matrix, n, bands[0], bands[1], reflectors, work, len(work))
    q = matrix, n, reflectors
    _lapack("dormtr", b"L", b"L", b"T", n, 1, *q, rotated, n, work, len(work))
    solutions = np.array([_solve_bands(bands, rotated, shift) for shift in shifts]).T
    _lapack("dormtr", b"L", b"L", b"N", n, len(shifts), *q, solutions, n, work, len(work))
    return solutions


def _solve_bands(bands: Floats, b: Floats, shift: float) -> Floats:
    shifted = bands + np.array([[shift], [0.0]])
    try:
        return np.asarray(solveh_banded(shifted, b, lower=True, check_finite=False))
    except LinAlgError:
        return np.full(len(b), np.nan)


def _lapack(name: str, *arguments: _Argument) -> int:
    info = np.zeros(1, np.intc)
    _call("lapack", name, *arguments, info)
    return int(info[0])


def _call(library: str, name: str, *arguments: _Argument) -> None:
    _routine(library, name, len(arguments))(*map(_pointer, arguments))


@cache
def _routine(library: str, name: str, arity: int) -> Callable[..., None]:
    address = get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    return ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * arity)(address)


def _pointer(argument: _Argument) -> object:
    if isinstance(argument, np.ndarray):
        if not argument.flags.f_contiguous or argument.dtype not in (np.float64, np.intc):
            raise TypeError("LAPACK takes column-major doubles")
        return argument.ctypes.data
    if isinstance(argument, bytes):
        return argument
    number = ctypes.c_int(argument) if isinstance(argument, int) else ctypes.c_double(argument)
    return ctypes.byref(number)
