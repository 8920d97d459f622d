"""Array types, and the decorators that compile loops over arrays."""

from collections.abc import Callable
from functools import wraps
from typing import Any, TypeAlias, TypeVar, cast

import numba
import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]
_F = TypeVar("_F", bound=Callable[..., Any])


def compiled(function: _F, **options: Any) -> _F:
    """Compile a helper of a kernel. Keep it in the kernel's file: numba's cache watches no other."""
    options |= {"nogil": True, "error_model": "numpy"}
    try:
        return cast(_F, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # neither the install nor the home folder is writable
        return cast(_F, numba.njit(**options)(function))


def inlined(function: _F) -> _F:
    """Compile a small helper into its callers, which spares the cost of passing arrays."""
    return compiled(function, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True)


def borrowing(function: _F) -> _F:
    """As `inlined`, for a helper that neither makes nor returns an array. It skips counting references to them."""
    return compiled(function, forceinline=True, no_cpython_wrapper=True, no_cfunc_wrapper=True, _nrt=False)


def vectorised(function: _F) -> _F:
    """Compile a helper whose sums may be reordered, so that they use vector instructions."""
    return compiled(function, forceinline=True, fastmath={"reassoc", "contract"})


def kernel(function: _F) -> _F:
    """Compile an entry point. It sees contiguous read-only arrays, so one compilation serves all calls."""
    machine_code = compiled(function)

    @wraps(function)
    def call(*args: Any) -> Any:
        prepared = [read_only(np.ascontiguousarray(arg)) if isinstance(arg, np.ndarray) else arg for arg in args]
        try:
            return machine_code(*prepared)
        except SystemError as error:  # how numba reports a Ctrl-C that came while the kernel ran
            cause: BaseException | None = error
            while isinstance(cause, SystemError):
                cause = cause.__cause__
            raise (cause if isinstance(cause, KeyboardInterrupt) else error) from None

    return cast(_F, call)


def read_only(values: Any) -> Array:
    """A view that cannot be written to, for what several estimators share."""
    view = np.asarray(values).view()
    view.flags.writeable = False
    return view
