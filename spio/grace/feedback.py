"""Puts a step's outcome into words for the agent."""

from collections.abc import Mapping, Sequence

from spio.grace.checklists import Item, stage_score
from spio.grace.limits import Meter
from spio.grace.records import EpisodeStep

OUTPUT_CHARACTERS = 850
_CHARACTERS, _ERROR_CHARACTERS, _HINTS = 1800, 500, 8
_REPAIRS = {
    "SyntaxError": "Send one complete block of Python.",
    "IndentationError": "Send one complete block of Python.",
    "ModuleNotFoundError": "Use the libraries that the task lists.",
    "KeyError": "Check the column's name, and that this frame has it.",
    "NameError": "Define the name first. A failed step leaves nothing behind.",
    "AttributeError": "Check the object's type, and the library's version.",
    "TypeError": "Check the arguments against the library's version.",
    "ValueError": "Check for blanks, text columns and shapes.",
    "PermissionError": "The code has no access to files or the network.",
}


def clipped(text: str, size: int) -> str:
    text = text.strip()
    return text if len(text) <= size else f"{text[: size - 6]} [...]"


def score_text(score: float | None) -> str:
    return "none" if score is None else f"{score:.5g}"


def describe(
    step: EpisodeStep,
    reward: float,
    meter: Meter,
    scores: tuple[float | None, float | None],
    items: Sequence[Item],
    earlier: Mapping[str, bool],
) -> str:
    limits = meter.limits
    lines = [f"{step.action} {'failed' if step.error else 'succeeded'}."]
    if step.error:
        repair = _REPAIRS.get(step.error.partition(":")[0], "")
        lines.append(f"{clipped(step.error, _ERROR_CHARACTERS)}\n{repair}".strip())
    lines += [
        f"Validation score: {score_text(scores[0])}; best: {score_text(scores[1])}.",
        f"Reward: {reward:.3f}. Used: {len(meter.actions)} of {limits.steps} steps, "
        f"{meter.seconds:.0f} of {limits.seconds:.0f} s.",
    ]
    if (share := stage_score(items, step.action)) is not None:
        lines.append(f"This stage's checklist: {share:.0%}.")
    unmet = {hint for hint, met in earlier.items() if not met}
    notes = [f"Hint: {item.hint}" for item in items if not item.met][:_HINTS]
    notes += [f"Resolved: {item.hint}" for item in items if item.met and item.hint in unmet]
    output = (
        [f"Output:\n{clipped(step.printed, OUTPUT_CHARACTERS)}"] if step.printed.strip() else []
    )
    while notes and len("\n".join([*lines, *notes, *output])) > _CHARACTERS:
        notes.pop()
    return "\n".join([*lines, *notes, *output])
