"""`--graph FILE`: every lane starts with the file's edges."""

import functools
from collections.abc import Callable
from pathlib import Path

from jobs.models import model_of
from operators.messages.candidates import NOTHING
from operators.runtime import arrayfile
from operators.runtime.stage import Stage
from operators.simgraph import stored
from operators.simgraph.graph import Graph
from operators.simgraph.stored import StoredGraph
from operators.users.history import History
from operators.users.stage import GraphKeeper
from schemas.config import Config


def load_graph(path: str | Path) -> StoredGraph:
    """Read a built graph or a table. The lanes of one process share the result."""
    status = Path(path).stat()
    return _read(Path(path), (status.st_ino, status.st_size, status.st_mtime_ns))


@functools.lru_cache(1)
def _read(path: Path, _version: object) -> StoredGraph:
    if arrayfile.is_array_file(path):
        return stored.load(path)
    from jobs.graph import edge_list  # Arrow is slow to import.

    return edge_list.read(path)


def given_graph(config: Config) -> StoredGraph | None:
    """The graph of `config.graph`, if the model uses one."""
    if config.graph is None or not model_of(config).has_graph:
        return None
    graph = load_graph(config.graph)
    stored.check_room(graph, config.capacity)
    return graph


def keepers(config: Config, history: History, lists: list[int]) -> dict[int, GraphKeeper]:
    """A keeper for the graph of each of `lists`, unless a file fixes it. The file's users get their slots."""
    given = given_graph(config)
    fixed = given is not None and config.simgraph.update in (None, "nothing")
    kept: dict[int, GraphKeeper] = (
        {} if fixed else {each: Graph(config, each, model_of(config).simgraph) for each in lists}
    )
    if given is not None:
        stored.pin_users(history.state.people.catalog, given.names)
        for keeper in kept.values():
            keeper.run(given.tick())
    return kept


def with_edges(config: Config, make: Callable[[int], Stage]) -> Callable[[int], Stage]:
    """Pass the file's edges through each new lane of a later step, as if the stream had brought them."""

    def make_with_edges(lane: int) -> Stage:
        stage = make(lane)
        if (given := given_graph(config)) is not None:
            stage.relearn([given.tick()._asdict() | NOTHING] * config.lanes)
        return stage

    return make_with_edges
