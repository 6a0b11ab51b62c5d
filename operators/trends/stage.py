"""The middle stage of the chain: one lane's regions, and its share of propagation."""

from collections.abc import Mapping
from typing import Any, NamedTuple, Protocol

import numpy as np

from operators.messages import candidates
from operators.messages.candidates import Outbox
from operators.messages.tick import Tick, renews_trends, tick_of
from operators.native.kernel import Array
from operators.runtime.stage import Batch, Stage
from operators.simgraph.propagation import Propagation
from operators.trends.partitioning import Partitioning
from operators.trends.trend_lists import TrendLists
from operators.users.moderation.visibility import Policy


class RegionModel(Protocol):
    """One list's counts by region, in one lane."""

    state: Any
    policy: Policy
    regions: Partitioning

    def run(self, tick: Tick, outbox: Outbox) -> None: ...


class _State(NamedTuple):
    hashtags: Any = ()
    posts: Any = ()
    propagation: Any = ()
    trend_lists: Any = ()


class TrendsStage(Stage):
    """Sends each fusion lane the candidates for its users. That of its number gets the tick too."""

    def __init__(
        self,
        models: Mapping[str, Mapping[str, RegionModel]],
        propagation: Propagation | None,
        trend_lists: TrendLists | None,
        lane: int,
        lanes: int,
    ) -> None:
        self.models, self.propagation, self.lane, self.lanes = models, propagation, lane, lanes
        self.trend_lists = trend_lists
        self._sender = candidates.Sender(lanes, sum(map(len, models.values())))
        states = {
            lists: {name: model.state for name, model in each.items()} for lists, each in models.items()
        }
        others = {"propagation": propagation, "trend_lists": trend_lists}
        self.state = _State(**states, **{name: part.state for name, part in others.items() if part})

    def process(self, inputs: list[Batch]) -> list[Batch]:
        tick = tick_of(inputs[0])
        outbox = self._score(tick)
        own = shared = candidates.NOTHING
        if self.trend_lists:
            own = own | self.trend_lists.tell(tick, renews_trends(tick, self.gets_pulses))
            shared = own | {"trends": self.trend_lists.above_subtrees(own["trends"])}
        return self._batches(inputs[0], outbox, shared, own["trends"])

    def relearn(self, inputs: list[Batch]) -> list[Batch]:
        tick = tick_of(inputs[0])
        outbox = self._score(tick)
        if self.trend_lists:
            self.trend_lists.count(tick)
        return self._batches(inputs[0], outbox, candidates.NOTHING, candidates.NOTHING["trends"])

    def _batches(self, tick: Batch, outbox: Outbox, shared: Batch, own_trends: Array) -> list[Batch]:
        batches = candidates.batches(outbox, shared)
        batches[self.lane] |= tick | {"trends": own_trends, "used": np.zeros(0, np.int32)}
        return batches

    def _score(self, tick: Tick) -> Outbox:
        outbox = self._sender.outbox(tick, self.propagation.most_sent if self.propagation else 0)
        for part in *(model for each in self.models.values() for model in each.values()), self.propagation:
            if part:
                part.run(tick, outbox)
        return outbox

    def metrics(self) -> dict[str, float]:
        return self.trend_lists.metrics() if self.trend_lists else {}
