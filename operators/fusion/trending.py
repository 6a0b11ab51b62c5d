"""Which hashtags are trending in which regions, as the lanes that count them have told.

It is not state: a trends lane that starts tells all of it again.
"""

from typing import NamedTuple

from operators.fusion.output.listing import Places
from operators.native.kernel import Array, Record, inline, routine
from operators.native.tables import catalog
from operators.native.tables.catalog import Catalog
from operators.native.tables.index import NONE
from operators.native.tables.keys import mix
from operators.native.tables.records import tally

_AHEAD_S = 3600  # Nobody knows what will be trending for a request that is further ahead.


class Trending(NamedTuple):
    pairs: Catalog
    counts: Array


def make(capacity: int) -> Trending:
    return Trending(catalog.make(capacity), tally("next", "now"))


@inline
def holds(trending: Trending, node: int, item: int) -> bool:
    return catalog.find(trending.pairs, mix(node, item)) != NONE


@inline
def holds_for(trending: Trending, places: Places, moment: Record, level: int, item: int) -> bool:
    """As `holds`, for the region at one level of a query's path."""
    node = moment.region
    while places.depth[node] > level:
        node = places.parent[node]
    is_timely = moment.now // 1000 - trending.counts[0].now // 1000 <= _AHEAD_S
    return is_timely and level <= places.depth[moment.region] and holds(trending, node, item)


@routine
def catch_up(trending: Trending, crossings: Array, at: int) -> None:
    """Follow the tick's crossings that came before change `at`."""
    counts = trending.counts[0]
    while counts.next < len(crossings) and crossings[counts.next].change < at:
        crossing = crossings[counts.next]
        counts.next += 1
        key = mix(crossing.region, crossing.item)
        if crossing.trends and catalog.room(trending.pairs):
            catalog.enter(trending.pairs, key)
        elif not crossing.trends and catalog.find(trending.pairs, key) != NONE:
            catalog.release(trending.pairs, catalog.find(trending.pairs, key))
