"""Ideas for columns of words. Their thresholds were set by hand, and not measured singly."""

from spio.core.task import ColumnProfile
from spio.data.kinds import WORD
from spio.modules.feature_engineering.cell_ideas import separators
from spio.modules.feature_engineering.columns import Columns, Proposal
from spio.runtime.embeddings import embedder, embeddings_asked
from spio.runtime.phrases import counted

_BYTES_A_SECOND = 250_000  # of a fit's share of the budget
_WORDS_ALONE = 20  # times as many bytes, without runs of characters


def wordy(columns: Columns, least: float = 2.5) -> list[tuple[ColumnProfile, float, float]]:
    """Prose first. With each comes the mean number of words and of characters in a cell."""
    found = []
    for column in sorted(columns.labels, key=lambda column: column.kind != "text"):
        cells = columns.cells(column.name, 300)
        words = sum(len(WORD.findall(cell[:2000])) for cell in cells) / len(cells)
        if column.kind == "text" or words >= least:
            found.append((column, words, sum(map(len, cells)) / len(cells)))
    return found[:4]


def text(columns: Columns) -> Proposal | None:
    context, topics, long = columns.context, {}, {}
    allowed = _BYTES_A_SECOND * context.time.pace
    for column, words, characters in wordy(columns):
        cells = context.rows * column.distinct / len(columns.sample)
        size, affordable = cells * characters, int(_WORDS_ALONE * allowed / cells)
        if size > allowed:
            if column.kind != "text" or affordable < min(characters, 300):
                continue
            long[column.name] = min(affordable, 100_000)
            size = min(size / _WORDS_ALONE, allowed)
        topics[column.name] = 16 if words > 8 else 8
        allowed -= size
    why = f"Rows that share words in {counted(len(topics), 'column')} may be alike."
    return Proposal(why, {"TOPICS": topics, "LONG": long}) if topics else None


def embeddings(columns: Columns) -> Proposal | None:
    """Of as much of each text as there is time for."""
    context, found = columns.context, {}
    if not (model := context.text_model):
        return None
    # A run has one embedding of a column, which all its paths share.
    codes = (plan.code for plan in context.evidence.plans.values() if plan.source != "llm")
    if earlier := embeddings_asked(codes):
        return Proposal(constants={"SPIO_EMBEDDINGS": earlier})
    seconds, rows = context.time.for_embeddings, context.profile.rows + context.other_rows
    for column in (column for column, _, _ in wordy(columns) if column.kind == "text"):
        count, cells = rows * column.distinct / len(columns.sample), columns.cells(column.name, 100)
        for tokens in (128, 64, 32, 24, 16):
            if (cost := count * embedder(model).seconds_for(cells, tokens)) < seconds:
                found[column.name], seconds = (model, tokens), seconds - cost
                break
    return Proposal(constants={"SPIO_EMBEDDINGS": found}) if found else None


def linear(columns: Columns) -> Proposal | None:
    context, lists = columns.context, separators(columns)
    allowed = _BYTES_A_SECOND * context.time.pace / context.rows  # in a cell
    texts = [c.name for c, _, size in wordy(columns, 1.5) if size < allowed and c.name not in lists]
    entities = [column.name for column in columns.entities]
    if not (texts or lists or entities[1:]) or context.rows < 200:
        return None
    written = [column.name for column in columns.written]
    labels = [name for name in columns.plain if name in written]
    quantities = [name for name in columns.plain if name not in (*written, *entities)]
    values = {"LABELS": [*entities, *labels][:40], "QUANTITIES": quantities[:40]}
    return Proposal(constants=values | {"TEXTS": texts, "SEPARATORS": lists})
