"""Many compilations at once."""

import multiprocessing
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, ProcessPoolExecutor
from operator import length_hint
from typing import Any

from wavec import api
from wavec.errors import Error, InternalError, UsageError
from wavec.program import Program


def compile_many(
    sources: Iterable[str | bytes],
    *,
    executor: Executor | None = None,
    jobs: int | None = None,
    progress: Callable[[int, int], None] | None = None,
    **options: Any,
) -> list[Program | Error]:
    """For each source in order, its program or the error that `wavec.compile(source, **options)` would raise.

    The work goes to `executor`, or to a new pool of `jobs` processes. `progress` gets the number done and the total.
    """
    if isinstance(sources, (str, bytes)):
        raise UsageError("compile_many takes a list of sources, not one")
    # The longest go first, or one worker could be left alone with one of them at the end.
    numbered = sorted(enumerate(sources), key=lambda pair: -length_hint(pair[1]))
    work = [(source, options) for _, source in numbered]
    results: dict[int, Program | Error] = {}
    for (number, _), result in zip(numbered, map_jobs(_compile_one, work, executor, jobs), strict=True):
        results[number] = result
        if progress is not None:
            progress(len(results), len(work))
    return [results[number] for number in range(len(work))]


def map_jobs(
    function: Callable[..., Any], work: list[tuple[Any, ...]], executor: Executor | None, jobs: int | None
) -> Iterator[Any]:
    """`function(*item)` for each item in order, or an InternalError for one whose worker was lost."""
    if executor is not None:
        for future in [executor.submit(function, *item) for item in work]:
            try:
                yield future.result()
            except TypeError:
                raise
            except Exception as error:
                yield InternalError(f"a worker failed: {type(error).__name__}: {error}")
    elif jobs == 1 or len(work) <= 1:
        yield from (function(*item) for item in work)
    else:
        # Python's default would run the caller's script again, and import wavec anew in each worker.
        context = multiprocessing.get_context("fork" if sys.platform == "linux" else None)
        with ProcessPoolExecutor(jobs or None, context) as pool:
            yield from map_jobs(function, work, pool, jobs)


def _compile_one(source: str | bytes, options: dict[str, Any]) -> Program | Error:
    try:
        return api.compile(source, **options)
    except Error as error:
        return error
