"""Hints for mypyc, without the cost of importing mypy_extensions. This module is never compiled.

- `i64` is a machine integer when compiled, and `int` otherwise. Keep its values within 63 bits.
- `@mypyc_attr(acyclic=True)` hides a class from the garbage collector, which makes its objects cheaper. They must be
  in no cycle by the time they are dropped, and in no long chain that holds only such objects.
"""

TYPE_CHECKING = False
if TYPE_CHECKING:
    from mypy_extensions import i64, mypyc_attr
else:
    i64 = int

    def mypyc_attr(**hints):
        return lambda cls: cls


__all__ = ["i64", "mypyc_attr"]
