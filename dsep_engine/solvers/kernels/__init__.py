"""Inner loops, compiled by Numba. Importing any module of this package loads Numba."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros

from dsep_engine.solvers.compilation import cache_folder

lowest_bit = cast(Callable[[Any], int], trailing_zeros)
int64 = cast(Callable[[Any], int], np.int64)  # one width and no constants, so that each kernel compiles once


def kernel[Function: Callable[..., Any]](function: Function, **options: Any) -> Function:
    """Compile a function that allocates nothing, so it needs no reference counts and runs without the GIL."""
    config: Any = numba.config
    options |= {"cache": cache_folder() is not None, "nogil": True, "error_model": "numpy", "_nrt": False}
    usual, config.CACHE_DIR = config.CACHE_DIR, str(cache_folder())
    try:
        return cast(Function, numba.njit(function, **options))
    finally:
        config.CACHE_DIR = usual


def inlined[Function: Callable[..., Any]](function: Function) -> Function:
    """A kernel that is merged into its callers, where passing its records would cost more than its work."""
    return kernel(function, forceinline=True)
