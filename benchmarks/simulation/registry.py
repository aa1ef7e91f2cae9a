"""Worlds by name. They hold closures, so a worker process is sent the name alone."""

from benchmarks.simulation import grid, groups, named
from benchmarks.simulation.running import measure

BY_NAME = {each.name: each for each in (*named.WORLDS, *grid.studies(), *grid.studies(full=True))}


def measure_by_name(name, seed, trials, group=None):
    worlds = {each.name: each for each in groups.group(group).WORLDS} if group else BY_NAME
    return measure(worlds[name], seed, trials)
