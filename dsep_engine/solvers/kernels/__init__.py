"""Inner loops, compiled by Numba. Importing any module of this package loads Numba."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.cpython.unsafe.numbers import trailing_zeros

from dsep_engine.solvers.compilation import cache_folder

Function = TypeVar("Function", bound=Callable[..., Any])
lowest_bit = cast(Callable[[Any], int], trailing_zeros)


def kernel(function: Function) -> Function:
    """Compile a function that allocates nothing, so it needs no reference counts and runs without the GIL."""
    config: Any = numba.config
    usual, config.CACHE_DIR = config.CACHE_DIR, str(cache_folder())
    try:
        return cast(Function, numba.njit(function, cache=True, nogil=True, error_model="numpy", _nrt=False))
    finally:
        config.CACHE_DIR = usual
