"""Both SDKs against a real llama.cpp server. This shows transport and fallback, not quality.

python scripts/local_llm.py -- pytest -m slow -n 0 tests/llm/test_local_model.py
"""

import os

import pytest
from llm_support import of_kind

from spio.core.plan import MODULES

ADDRESS = os.environ.get("SPIO_LOCAL_LLM")


@pytest.mark.slow
@pytest.mark.skipif(not ADDRESS, reason="run it through scripts/local_llm.py")
def test_a_fit_completes_with_a_tiny_model(fit_with, provider):
    address = ADDRESS + "/v1" * (provider == "openai")
    small = ["llm.max_tokens=32", "llm.repairs=0", "llm.model=smollm2", "budget.seconds=120"]
    small += [f"modules.{name}.enabled=false" for name in MODULES[1:]]  # a CPU reads prompts slowly
    run = fit_with(f"llm={provider}", f"llm.base_url={address}", *small)
    calls = of_kind(run.events, "llm")
    print(provider, run.summary["llm"], run.summary["warnings"])
    assert calls and all(call["reply"] and 0 < call["output_tokens"] <= 32 for call in calls)
    assert not any(call["estimated"] for call in calls) and not of_kind(run.events, "llm_fault")
    assert run.summary["score"] > 0.8 and run.summary["warnings"]
