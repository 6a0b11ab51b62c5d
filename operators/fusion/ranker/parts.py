"""What both rankers need to fill in the parts of their scores, for `explain`."""

from typing import NamedTuple

from operators.fusion import trending
from operators.fusion.context import Context
from operators.fusion.output.listing import NAMED_USERS, Ranking
from operators.messages import candidate_set, candidates
from operators.messages.candidate_set import BARRED, CandidateSet
from operators.messages.candidates import LEVELS
from operators.messages.tick import HASHTAGS
from operators.native.kernel import Array, Record, inline
from operators.native.tables.index import NONE


class Ranked(NamedTuple):
    """A query's ranking, and the way to it from an item."""

    ranking: Ranking
    size: int
    candidate_set: CandidateSet
    ranked_at: Array  # By position: its place in the ranking, or NONE.


@inline
def _find(ranked: Ranked, item: int) -> int:
    position = candidate_set.find(ranked.candidate_set, item)
    return ranked.ranked_at[position] if position > BARRED else NONE


@inline
def add(ranked: Ranked, context: Context, head: Record, part: int, factor: float) -> None:
    """Add the scores under a head to one part."""
    moment = context.tick.moments[context.tick.changes[head.change].moment]
    is_region = part < LEVELS and context.policy.lists == HASHTAGS
    for sent in candidates.candidates_of(context.inbox, head):
        at = _find(ranked, sent.id)
        if at != NONE:
            ranked.ranking.parts[at, part] += sent.score * factor
            if is_region and trending.holds_for(context.trending, context.page.places, moment, part, sent.id):
                ranked.ranking.trending[at] |= 1 << part


@inline
def name_user(ranked: Ranked, item: int, user: int, reason: int) -> None:
    """Note that a user took up an item, if it is a candidate."""
    at = _find(ranked, item)
    if at != NONE:
        named = ranked.ranking.named_users[at, reason]
        for place in range(NAMED_USERS):
            if named[place] == NONE:
                named[place] = user
                break
