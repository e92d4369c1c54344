"""Hints for mypy and mypyc, without the start-up cost of importing `typing`. This module is never compiled.

`i64` is a machine integer when compiled, and `int` otherwise. Keep its values within 63 bits.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any, Final, NoReturn, final

    from mypy_extensions import i64
else:
    from _collections_abc import Callable

    Any = Final = NoReturn = object
    i64 = int

    def final(cls):
        return cls


__all__ = ["Any", "Callable", "Final", "NoReturn", "final", "i64"]
