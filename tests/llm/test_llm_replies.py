"""Real models' habits."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from spio.core.plan import MODULES
from spio.llm.replies import code_of
from spio.llm_agent import answers
from spio.search.topology import edges, order

CODE = "import numpy as np\n\ndef build(task):\n    return np.e\n"
OTHER = "def build(task):\n    return 2\n"


@pytest.mark.parametrize(
    "reply",
    [
        f"Sure! Here it is:\n```python\n{CODE}```\nHope that helps.",
        f"<think>Maybe\n```python\n{OTHER}```\n</think>\n```py\n{CODE}```",
        f"Maybe\n```python\n{OTHER}```\n</think>\n```\n{CODE}```",
        f"Here is the code, as you asked.\n\n{CODE}\nIt returns a number, you see.",
        f"```bash\npip install numpy\n```\n~~~python\n{CODE}~~~\nUse:\n```python\nbuild(t)\n```",
        f"```markdown\n## plan\n```python\n{CODE}```\n```",
        f"1. Code:\n   ```python\n{''.join('   ' + x for x in CODE.splitlines(True))}   ```",
        f"```python\n{CODE}```".replace("\n", "\r\n"),
        f"```python\n{CODE}",
    ],
)
def test_code_is_found(reply):
    assert code_of(reply) == CODE
    assert [plan.code for plan in answers.written_plans(reply, "preprocessing")] == [CODE]


@pytest.mark.parametrize("reply", ["", "I cannot help.", f"<think>```python\n{CODE}```", "{}"])
def test_no_code_is_no_plan(reply):
    assert answers.written_plans(reply, "preprocessing") == []


def test_several_plans_of_which_the_last_is_cut_off():
    reply = (
        f"### Plan 1: Family Size!\n**Why:** Families sink together.\n```python\n{CODE}```\n"
        f"**Plan 2: titles**\n```python\n{OTHER}```\n## third\n```python\ndef build(task):\n  f(("
    )
    found = answers.written_plans(reply, "feature_engineering")
    assert [(plan.name, plan.whole) for plan in found] == [
        ("family_size", True),
        ("titles", True),
        ("third", False),
    ]
    assert found[0].rationale == "Families sink together."


def test_one_plan_in_several_fences_or_in_json():
    split = "```\nimport numpy as np\n```\nThen:\n```\ndef build(task):\n    return np.e\n```"
    wrapped = json.dumps({"plans": [{"name": "Euler", "rationale": "It is e.", "code": CODE}]})
    for reply in (split, f"```json\n{wrapped}\n```"):
        [plan] = answers.written_plans(reply, "model_selection")
        assert plan.code.split() == CODE.split()


@pytest.mark.parametrize(
    "reply",
    [
        '[{"path": 2, "reason": "Simple."}, {"path": 1, "reason": "Deep."}]',
        "Here:\n```json\n{'ranking': [{'path': '2'}, {'path': 9}, {'path': 2}, {'path': 1},]}\n```",
        '[{"path": 2, "reason": "a"}, {"path": 1, "reason": "b"}, {"path": 3, "rea',
        "My order is [2, 1].",
        "1. Path 2: simplest.\n2. Path 1: deeper.",
    ],
)
def test_a_ranking_is_read_when_the_schema_is_ignored(reply):
    assert [at for at, _ in answers.ranking(reply, 3)] == [1, 0]


def test_a_repair_names_its_module():
    reply = (
        "**Cause:** The column was dropped.\n**Module:** `Pre-processing`\n```python\nx = 1\n```"
    )
    assert answers.blamed(reply) == "preprocessing"
    assert answers.diagnosis(reply) == "The column was dropped."
    assert answers.blamed("```python\nx = 1\n```") is None


PIECES = ["```", "```python\n", "\n", "## ", "**", "<think>", "</think>", "{", "}", "[", "]", CODE]
PIECES += [
    '"path": ',
    '"next": ',
    '"name": ',
    '"code": ',
    "null",
    "1",
    ",",
    "Module:",
    "\x00",
    "{[]: 1}",
]


@settings(max_examples=200, derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=4), max_size=14).map("".join))
def test_no_reply_breaks_a_reader(reply):
    for plan in (*answers.written_plans(reply, "tuning"), *answers.strategies(reply)):
        assert plan.name.replace("_", "").isalnum() and plan.name.isascii()
    assert all(0 <= at < 3 for at, _ in answers.ranking(reply, 3))
    assert answers.next_step(reply)[0] in ("", "end", *MODULES)
    assert answers.blamed(reply) in (None, *MODULES)
    assert set(answers.written_path(reply)) <= set(MODULES)
    assert all(set(names) <= set(MODULES) for names, _ in answers.compositions(reply))


def test_random_orders_keep_to_the_edges_and_reach_the_end():
    walks = {tuple(order("random", seed, MODULES, 1)) for seed in range(100)}
    assert len(walks) > 10
    for walk in walks:
        assert all(step in edges(MODULES, walk[:at]) for at, step in enumerate(walk))
        assert set(walk) == set(MODULES) and walk[-1] == "tuning" and len(walk) <= 7
    assert list(order("random", 3, MODULES, 2)) == list(order("random", 3, MODULES, 2))
    assert tuple(order("fixed", 3, MODULES, 2)) == MODULES
    assert list(order("random", 0, [], 1)) == []
