"""Which rows of a saved table a lane takes, when the job that saved it may have had other lanes."""

from typing import NamedTuple

import numpy as np

from operators.messages.event_columns import NO_SPOT, spot_centres
from operators.native.kernel import Array, kernel
from operators.native.tables.records import record
from operators.regions.tree import RegionTree
from operators.runtime.portable.bindings import Columns, Spread, take
from operators.trends import partitioning
from operators.trends.partitioning import Partitioning

_PLACE = record(user_key=np.int64, region=np.int32, spot=np.int32)


class Lanes(NamedTuple):
    lane: int
    lanes: int
    saved_lanes: int


def share_of(columns: Columns, spread: Spread, lanes: Lanes, tree: RegionTree, same_numbers: bool) -> Columns:
    if "lane" not in columns or spread == Spread.JOINED:
        return columns
    own = columns["lane"] == lanes.lane % lanes.saved_lanes
    if spread == Spread.MERGED:
        # Blocks are saved by the fusion lanes, which each have only some. Other rows are this lane's own.
        alike = same_numbers and lanes.lanes == lanes.saved_lanes and "user_key" not in columns
        return take(columns, own if alike else np.argsort(own, kind="stable"))
    if spread == Spread.LEARNED or (same_numbers and lanes.lanes == lanes.saved_lanes):
        return take(columns, own)
    if spread == Spread.BY_ITEM:
        return take(columns, columns["item"] % lanes.lanes == lanes.lane)
    if spread == Spread.BY_LISTENER:
        return take(columns, columns.get("other_user", columns["user"]) % lanes.lanes == lanes.lane)
    if spread == Spread.BY_USER:
        return take(columns, (columns["user_key"] == 0) | (columns["user_key"] % lanes.lanes == lanes.lane))
    return take(columns, _counted_here(columns, own, partitioning.make(tree, lanes.lane, lanes.lanes), tree))


def _counted_here(columns: Columns, own: Array, regions: Partitioning, tree: RegionTree) -> Array:
    """The rows of this lane's places. Of a place that several lanes had, it takes one lane's."""
    spots = columns.get("spot", np.full(len(own), NO_SPOT))
    numbers = np.where(spots == NO_SPOT, columns["counted_region"], len(tree) + spots.astype(np.int64))
    order = np.argsort(~own, kind="stable")
    _, firsts, inverse = np.unique(numbers[order], return_index=True, return_inverse=True)
    firsts = order[firsts]
    places = np.zeros(len(firsts), _PLACE)
    places["region"], places["spot"] = columns["counted_region"][firsts], spots[firsts]
    is_spot = places["spot"] != NO_SPOT
    places["region"][is_spot] = tree.locate(*spot_centres(places["spot"][is_spot]))
    counted, kept = np.zeros(len(places), np.bool_), np.zeros(len(own), np.bool_)
    _mark_counted(regions, places, counted)
    kept[order] = counted[inverse] & (columns["lane"][order] == columns["lane"][firsts][inverse])
    return kept


@kernel
def _mark_counted(regions: Partitioning, places: Array, counted: Array) -> None:
    for at in range(len(places)):
        place = places[at]
        if place.spot == NO_SPOT:
            counted[at] = partitioning.deepest(regions, place.region) == place.region
        else:
            counted[at] = partitioning.owns(regions, place)
