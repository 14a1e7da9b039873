"""SciPy's BLAS and LAPACK, called in place and without the GIL.

SciPy's own wrappers hold the GIL, which would serialise the folds and starve the heartbeat.
Matrices are column-major doubles, and of a symmetric one only the lower triangle counts.
"""

import ctypes
from collections.abc import Callable
from functools import cache

import numpy as np

# Not from the submodule, whose import can deadlock with another thread's import of Numba.
from numba import extending
from scipy.linalg import LinAlgError, solveh_banded

from app.engine.base import Floats, Integers

# Reducing a matrix to tridiagonal form costs about as much as this many Cholesky factors.
_FACTORS_PER_REDUCTION = 5
# LAPACK's blocked routines are given workspace for panels of this many columns.
_PANEL = 64

# LAPACK's option letters.
_LOWER = b"L"
_FROM_THE_LEFT = b"L"
_TRANSPOSED = b"T"
_NOT_TRANSPOSED = b"N"
_NON_UNIT_DIAGONAL = b"N"

_Argument = bytes | int | float | np.ndarray


def solve_shifted(matrix: Floats, b: Floats, shifts: Floats) -> Floats:
    """Column k solves (matrix + shifts[k]·I)x = b, or is NaN if that is not positive definite.

    The matrix is overwritten.
    """
    if len(shifts) > _FACTORS_PER_REDUCTION and len(b) > 1:
        return _solve_tridiagonal(matrix, b, shifts)
    solutions = [_solve(matrix.copy(order="F"), b, shift) for shift in shifts[:-1]]
    solutions.append(_solve(matrix, b, shifts[-1]))  # the last needs no copy
    return np.column_stack(solutions)


def factorise(matrix: Floats) -> bool:
    """Overwrite with the Cholesky factor, and say whether there is one."""
    return _lapack("dpotrf", _LOWER, len(matrix), matrix, len(matrix)) == 0


def invert_factorised(factor: Floats) -> None:
    """Overwrite a Cholesky factor L with the inverse of LLᵀ."""
    _lapack("dpotri", _LOWER, len(factor), factor, len(factor))


def whitening(matrix: Floats, tolerance: float) -> tuple[Integers, Floats]:
    """Independent rows by pivoted Cholesky, and the inverse of the factor of their submatrix."""
    n = len(matrix)
    pivots = np.empty(n, np.intc)
    rank_out = np.zeros(1, np.intc)
    work = np.empty(2 * n)
    _lapack("dpstrf", _LOWER, n, matrix, n, pivots, rank_out, tolerance, work)
    rank = int(rank_out[0])
    _lapack("dtrtri", _LOWER, _NON_UNIT_DIAGONAL, rank, matrix, n)
    independent = pivots[:rank] - 1  # Fortran counts from 1
    return independent, np.asfortranarray(np.tril(matrix[:rank, :rank]))


def multiply_triangular(lower: Floats, columns: Floats) -> None:
    """columns ← lower @ columns."""
    m, n = columns.shape
    options = _FROM_THE_LEFT, _LOWER, _NOT_TRANSPOSED, _NON_UNIT_DIAGONAL
    _call("blas", "dtrmm", *options, m, n, 1.0, lower, m, columns, m)


def add_outer_products(total: Floats, columns: Floats) -> None:
    """total += columns @ columnsᵀ."""
    m, n = columns.shape
    _call("blas", "dsyrk", _LOWER, _NOT_TRANSPOSED, m, n, 1.0, columns, m, 1.0, total, m)


def _solve(matrix: Floats, b: Floats, shift: float) -> Floats:
    n = len(b)
    x = b.copy()
    matrix[np.diag_indices(n)] += shift
    failed = _lapack("dposv", _LOWER, n, 1, matrix, n, x, n)
    return np.full(n, np.nan) if failed else x


def _solve_tridiagonal(matrix: Floats, b: Floats, shifts: Floats) -> Floats:
    """With matrix = QTQᵀ, each shift costs only a tridiagonal solve."""
    n = len(b)
    work = np.empty(_PANEL * (n + len(shifts) + 2 * _PANEL))
    bands = np.zeros((2, n))  # T's diagonal, and the one below it
    reflector_scales = np.empty(n)
    _lapack("dsytrd", _LOWER, n, matrix, n, bands[0], bands[1], reflector_scales, work, len(work))

    def multiply_by_q(transposition: bytes, columns: Floats, count: int) -> None:
        options = _FROM_THE_LEFT, _LOWER, transposition
        q = matrix, n, reflector_scales  # the reduction left Q's reflectors in the matrix
        _lapack("dormtr", *options, n, count, *q, columns, n, work, len(work))

    rotated = b.copy()
    multiply_by_q(_TRANSPOSED, rotated, 1)
    solutions = np.array([_solve_bands(bands, rotated, shift) for shift in shifts]).T
    multiply_by_q(_NOT_TRANSPOSED, solutions, len(shifts))
    return solutions


def _solve_bands(bands: Floats, b: Floats, shift: float) -> Floats:
    shifted = bands.copy()
    shifted[0] += shift
    try:
        return np.asarray(solveh_banded(shifted, b, lower=True, check_finite=False))
    except LinAlgError:
        return np.full(len(b), np.nan)


def _lapack(name: str, *arguments: _Argument) -> int:
    """Call a routine and return its `info`, which is 0 on success."""
    info = np.zeros(1, np.intc)
    _call("lapack", name, *arguments, info)
    return int(info[0])


def _call(library: str, name: str, *arguments: _Argument) -> None:
    _routine(library, name, len(arguments))(*map(_pointer, arguments))


@cache
def _routine(library: str, name: str, arity: int) -> Callable[..., None]:
    address = extending.get_cython_function_address(f"scipy.linalg.cython_{library}", name)
    pointers = [ctypes.c_void_p] * arity
    prototype = ctypes.CFUNCTYPE(None, *pointers)
    return prototype(address)


def _pointer(argument: _Argument) -> object:
    """Fortran takes every argument by reference."""
    if isinstance(argument, np.ndarray):
        if not argument.flags.f_contiguous or argument.dtype not in (np.float64, np.intc):
            raise TypeError("LAPACK takes column-major doubles")
        return argument.ctypes.data
    if isinstance(argument, bytes):
        return argument
    number = ctypes.c_int(argument) if isinstance(argument, int) else ctypes.c_double(argument)
    return ctypes.byref(number)
