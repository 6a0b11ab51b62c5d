"""The closing summary of records that were read."""

import sys
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING

from nearcast.client.terminal import printable
from schemas.errors import NearcastError
from schemas.rejections import Rejection

if TYPE_CHECKING:
    from operators.messages.event_columns import Events


class Tally:
    """Counts what a command used and what it rejected."""

    def __init__(self) -> None:
        self.used = 0
        self._causes: Counter[str] = Counter()
        self._first: dict[str, Rejection] = {}

    def add(self, used: int, rejected: Iterable[Rejection] = ()) -> None:
        self.used += used
        for rejection in rejected:
            self._causes[rejection.cause] += 1
            self._first.setdefault(rejection.cause, rejection)

    def add_decoded(self, events: "Events", rejected: Iterable[Rejection]) -> None:
        self.add(len(events.rows), rejected)

    def report(self) -> None:
        """Say how many records were rejected and why. Fail if nothing could be used."""
        if total := self._causes.total():
            print(f"{total:,} record{'s' * (total > 1)} rejected:", file=sys.stderr)
        for cause, count in self._causes.most_common():
            first = self._first[cause]
            example = f"{count:>9,}  {'such as ' * (count > 1)}{first.reason}"
            print(
                printable(example), printable(f"{'':9}  in {first.record[:160]}"), sep="\n", file=sys.stderr
            )
        if not self.used:
            raise NearcastError("no record could be used" if total else "the input holds no events")
