"""Hints for mypy and mypyc, without the start-up cost of importing `typing`. This module is never compiled.

- `i64` is a machine integer when compiled, and `int` otherwise. Keep its values within 63 bits.
- `@mypyc_attr(acyclic=True)` hides a class from the garbage collector, which makes its objects cheaper. They must be
  in no cycle by the time they are dropped, and in no long chain that holds only such objects.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Final, NoReturn, final

    from mypy_extensions import i64, mypyc_attr
else:
    from _collections_abc import Callable

    Any = Final = NoReturn = object
    i64 = int

    def final(cls):
        return cls

    def mypyc_attr(**hints):
        return lambda cls: cls


__all__ = ["Any", "Callable", "Final", "NoReturn", "final", "i64", "mypyc_attr"]
