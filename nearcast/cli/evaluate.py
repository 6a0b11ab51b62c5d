"""`nearcast evaluate`."""

import sys
from collections.abc import Mapping
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, get_args

from typer import Option

from nearcast.cli.event_files import Columns, Files, read_files, refuse_overlap
from nearcast.cli.options import configured
from nearcast.client.tally import Tally
from nearcast.client.terminal import printable, progress
from schemas.config import Config, Model, duration_ms, override
from schemas.errors import NearcastError

if TYPE_CHECKING:
    from jobs.evaluation.exam import Exam, Outcome

_Model = StrEnum("_Model", get_args(Model))  # type: ignore[misc]


@configured
def evaluate(
    config: Config,
    files: Files,
    model: Annotated[
        list[_Model] | None, Option(help="Repeat it to compare several. Default: all.", show_default=False)
    ] = None,
    report: Annotated[
        Path | None,
        Option(help="Write an HTML page, with the papers' figures.", metavar="FILE.html", dir_okay=False),
    ] = None,
    json: Annotated[bool, Option("--json", help="Print JSON instead of tables.")] = False,
    questions: Annotated[int, Option(help="How many to sample for each list. 0 asks all.", min=0)] = 6000,
    seed: Annotated[int, Option(help="Of the sample.")] = 0,
    warm_up: Annotated[
        str | None, Option(help="Ask nothing for this long, such as 30d. Default: a tenth of the stream.")
    ] = None,
    clean: Annotated[
        bool, Option("--clean", help="As the paper: drop rare hashtags, and those of the warm-up.")
    ] = False,
    columns: Columns = None,
) -> None:
    """Score models on your own stream: ask before each first use of an item, then let them learn it."""
    import numpy as np

    from jobs.evaluation import location, page, scores
    from jobs.evaluation.exam import Exam, warm_up_end
    from jobs.evaluation.posts import slides
    from jobs.evaluation.uses import Stream
    from jobs.files.merge_sort import ordered_events
    from nearcast.cli import report_text
    from operators.ingest.sorting import concatenate, take
    from operators.messages.event_columns import Kind
    from operators.regions.tree import load_tree

    _check(config, files, report, warm_up)
    tree, tally = load_tree(config.regions), Tally()
    batches = ordered_events(read_files(files, columns), tree, tally.add_decoded)
    events = concatenate([take(each, np.flatnonzero(each.rows["kind"] != Kind.REQUEST)) for each in batches])
    tally.report()
    stream = Stream(events)
    warm = warm_up_end(stream, warm_up)
    stream = stream.cleaned(warm) if clean else stream
    exams = [
        exam
        for lists in ("hashtags", "posts")
        if config.lists in (lists, "both")
        and (exam := Exam(stream, tree, lists, warm, questions or None, seed)).possible
    ]
    if not exams:
        raise NearcastError(
            "nothing to ask: after the warm-up, nobody uses a hashtag or shares a post for the first time"
            + " (--clean leaves out rare hashtags and those of the warm-up)" * clean
        )

    found: list[scores.Score] = []
    sections = []
    for exam in exams:
        names = [
            str(name) for name in model or _Model if model or name != "simgraph" or exam.lists == "posts"
        ]
        outcomes = _sit(exam, {name: override(config, model=name) for name in names})
        mine = [score for name, outcome in outcomes.items() for score in scores.scores(exam, name, outcome)]
        found += mine
        sections.append(scores.section(exam, outcomes, mine))
    if report:
        sections.append(location.section(exams[0], config, _sit(exams[0], location.variants(config))))
        if exams[-1].lists == "posts":
            with progress("The SimGraph slides", slides.STEPS) as advance:
                sections += slides.sections([stream.events], config, advance)
        title = f"Nearcast on {printable(', '.join(file.name for file in files))}"
        summary = f"{len(stream.times):,} events by {len(stream.user_names):,} users."
        summary += " Hashtags were cleaned as in the location paper, which looks ahead." * clean
        report.write_text(page.render(title, summary, sections), encoding="utf-8")
    if json:
        sys.stdout.buffer.write(report_text.as_json(found, sections))
    else:
        report_text.print_tables(sections)


def _check(config: Config, files: list[Path], report: Path | None, warm_up: str | None) -> None:
    """Fail now, not after all the runs."""
    if warm_up is not None:
        try:
            duration_ms(warm_up)
        except ValueError as error:
            raise NearcastError(f"--warm-up: {error}") from None
    if report:
        refuse_overlap([*files, *(Path(name) for name in (config.regions, config.graph) if name)], [report])
        if not report.parent.is_dir():
            raise NearcastError(f"--report: the folder {report.parent} does not exist")


def _sit(exam: "Exam", configs: Mapping[str, Config]) -> dict[str, "Outcome"]:
    outcomes = {}
    for number, (name, config) in enumerate(configs.items(), 1):
        with progress(f"{exam.lists} {number}/{len(configs)}, {name}", len(exam.stream.times)) as advance:
            outcomes[name] = exam.sit(config, advance)
    return outcomes
