"""Keeps the garbage collector off a compilation's objects, which are many and are freed without its help.

Only a thread that found the collector on turns it off, and it always turns it on again. That needs no lock, and unlike
a count of users it lets garbage go while compilations keep overlapping. These are functions because making a context
manager can itself start a collection.
"""

import gc


def pause_collector() -> bool:
    """Returns what to hand to `resume_collector`."""
    was_on = gc.isenabled()
    if was_on:
        gc.disable()
    return was_on


def resume_collector(was_on: bool) -> None:
    if was_on:
        gc.enable()
