"""The first stage of the chain: history, and the steps that add to its tick."""

from typing import Any, NamedTuple, Protocol

from operators.messages.tick import LIST_NAMES, Tick, tick_of
from operators.runtime.format_1.batches import with_todays_names
from operators.runtime.stage import Batch, Stage
from operators.trends.routing import Router
from operators.users.history import History
from operators.users.moderation.labels import Labeller


class GraphKeeper(Protocol):
    state: Any

    def run(self, tick: Tick) -> Tick: ...

    @property
    def age_s(self) -> float: ...


class _State(NamedTuple):
    history: Any
    labels: Any
    routing: Any
    hashtags_graph: Any = ()
    posts_graph: Any = ()


class UsersStage(Stage):
    """These share one key, so they share one operator."""

    def __init__(
        self, history: History, graphs: dict[int, GraphKeeper], labeller: Labeller, router: Router
    ) -> None:
        self.history, self._graphs, self.labeller, self.router = history, graphs, labeller, router
        states = {f"{LIST_NAMES[lists]}_graph": graph.state for lists, graph in graphs.items()}
        self.state = _State(history.state, labeller.state, router.state, **states)

    def process(self, inputs: list[Batch]) -> list[Batch]:
        return self._complete(*self.history.process([with_todays_names(inputs[0])]))

    def relearn(self, inputs: list[Batch]) -> list[Batch]:
        return self._complete(*self.history.relearn([with_todays_names(inputs[0])]))

    def _complete(self, recorded: Batch) -> list[Batch]:
        tick = self.labeller.run(self.refresh_graphs(tick_of(recorded)))
        return [own._asdict() for own in self.router.run(tick)]

    def refresh_graphs(self, tick: Tick) -> Tick:
        for graph in self._graphs.values():
            tick = graph.run(tick)
        return tick

    def metrics(self) -> dict[str, float]:
        age = max((graph.age_s for graph in self._graphs.values()), default=0.0)
        return self.history.metrics() | {"graph_age_seconds": age}
