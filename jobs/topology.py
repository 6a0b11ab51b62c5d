"""The chain of stages, declared once for Flink and for `replay`.

history, graph ─┬─ trends, propagation ─┬─ fusion
   one lane     └─ by region and user ──┴─ by user
"""

import sys
from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from msgspec.structs import asdict, replace

from jobs.graph import loading
from jobs.models import enabled_sources, model_of
from operators.fusion.ranker.fused import Fused
from operators.fusion.ranker.plain import Plain
from operators.fusion.stage import FusionStage, Ranker
from operators.messages.candidates import Origin
from operators.messages.tick import HASHTAGS, LIST_NAMES, POSTS, lists_of
from operators.regions.tree import RegionTree
from operators.runtime import restoring
from operators.runtime.journal import CAPACITY, Journal
from operators.runtime.stage import Stage
from operators.simgraph.propagation import Propagation
from operators.trends import paper, partitioning
from operators.trends.mixture import Mixture
from operators.trends.paper import Paper
from operators.trends.partitioning import Partitioning
from operators.trends.routing import Router
from operators.trends.stage import RegionModel, TrendsStage
from operators.trends.trend_lists import TrendLists
from operators.users.history import History
from operators.users.moderation.labels import Labeller
from operators.users.stage import UsersStage
from schemas.config import Capacity, Config

TICK_EVENTS = 4096


class Step(NamedTuple):
    name: str
    lanes: int
    make: Callable[[int], Stage]


Steps = Callable[[Config, RegionTree], list[Step]]


def steps(config: Config, tree: RegionTree) -> list[Step]:
    config = settled(config)
    return [
        Step("history", 1, partial(_users, config, tree)),
        Step("trends", config.lanes, loading.with_edges(config, partial(_trends, config, tree))),
        Step("fusion", config.lanes, loading.with_edges(config, partial(_fusion, config, tree))),
    ]


def restore(
    config: Config, tree: RegionTree, step: int, lane: int, journal: Journal, chain: Steps = steps
) -> Stage:
    """One lane's stage as its journal has it."""

    def make(capacity: Capacity) -> Stage:
        return chain(replace(config, capacity=capacity), tree)[step].make(lane)

    return restoring.restore(make, config.capacity, journal)


def settled(config: Config) -> Config:
    """The configuration as the model's stages get it."""
    model = model_of(config)
    enabled_sources(config)
    if model.simgraph and config.lists == "both":
        config = replace(config, lists="posts")
    if not model.sources and not config.capacity.replica:  # A published model considers every item.
        config = replace(config, capacity=replace(config.capacity, replica=sys.maxsize))
    if model.brief_propagation:
        inbox, reach = model.brief_propagation
        config = replace(config, simgraph=replace(config.simgraph, inbox=inbox, reach=reach))
    return replace(config, lanes=1) if model.one_lane else config


def identity(config: Config, tree: RegionTree) -> dict[str, str]:
    """What gives stored state its meaning. A job resumes only if nothing but a capacity has changed."""
    capacities = {CAPACITY + name: size for name, size in asdict(config.capacity).items()}
    settings = {
        "model": config.model,
        "lists": config.lists,
        "lanes": config.lanes,
        "regions": tree.fingerprint,
    }
    if model_of(config).is_location_paper:
        settings |= {f"paper.{name}": getattr(config.paper, name) for name in paper.SHAPING}
    if (graph := loading.given_graph(config)) is not None:
        settings["graph"] = graph.fingerprint
    return {name: str(value) for name, value in (settings | capacities).items()}


def _lists(config: Config) -> list[int]:
    return [lists for lists in lists_of(config) if lists == POSTS or not model_of(config).simgraph]


def _users(config: Config, tree: RegionTree, lane: int) -> Stage:
    history = History(config)
    graphs = loading.keepers(config, history, _lists(config)) if model_of(config).has_graph else {}
    router = Router(partitioning.make(tree, lane, config.lanes), "regions" in model_of(config).sources)
    return UsersStage(history, graphs, Labeller(config.capacity), router)


def _trends(config: Config, tree: RegionTree, lane: int) -> Stage:
    model, regions = model_of(config), partitioning.make(tree, lane, config.lanes)
    models = {LIST_NAMES[lists]: _region_models(config, lists, regions) for lists in _lists(config)}
    trend_lists = propagation = None
    if HASHTAGS in _lists(config):
        first = next(iter(models["hashtags"].values()))
        trend_lists = TrendLists(config, regions, first.state.visibility, first.policy)
    if POSTS in _lists(config) and model.has_graph:
        propagation = Propagation(
            config, lane, config.lanes, config.simgraph.inbox, model.simgraph, model.one_hop
        )
    return TrendsStage(models, propagation, trend_lists, lane, config.lanes)


def _region_models(config: Config, lists: int, regions: Partitioning) -> dict[str, RegionModel]:
    model, made = model_of(config), dict[str, RegionModel]()
    if "regions" in model.sources:
        made["mixture"] = Mixture(config, lists, regions)
    for part, origin in ("popularity", Origin.POPULARITY), ("recency", Origin.RECENCY):
        if part in model.sources:
            made[part] = Paper(config, regions, paper.as_source(config, lists, part, origin))
    if model.is_location_paper:
        parts = model.paper or config.paper.combine
        made["paper"] = Paper(config, regions, paper.as_published(config, lists, parts, model.combined))
    return made


def _fusion(config: Config, tree: RegionTree, lane: int) -> Stage:
    model = model_of(config)

    def ranker(lists: int) -> Ranker:
        if model.sources:
            return Fused(config, lists, enabled_sources(config))
        most_sent = config.lanes * config.simgraph.inbox if model.simgraph else paper.MOST_CANDIDATES
        return Plain(config.capacity, lists, most_sent)

    return FusionStage(config, tree, lane, config.lanes, {lists: ranker(lists) for lists in _lists(config)})
