"""Each fault of a provider, through its real SDK against a server on loopback."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
from llm_support import Fail, Hang, Raw, Say

from spio.core.journal import Journal
from spio.core.settings.llm import LLMSettings
from spio.llm.client import connect
from spio.llm.messages import Exhausted, TooLong, Unavailable
from spio.llm.usage import totals
from spio.runtime.errors import InputError

AT_ONCE = {"retry-after": "0"}


@pytest.fixture
def client(server, provider, tmp_path):
    def make(*script, tokens=100_000, usd=None, **options):
        server.script = list(script) or server.script
        settings = LLMSettings(provider, **{"base_url": server.address(provider), **options})
        journal = Journal(tmp_path / "journal.jsonl")
        return connect(settings, journal=journal, tokens=tokens, usd=usd, folder=tmp_path), journal

    return make


def test_a_call_is_journalled_whole_and_without_the_key(client, server, tmp_path):
    llm, journal = client(Say("Plan é"), model="some-model")
    assert llm.ask("Be brief.", "Plan, please.").text == "Plan é"
    [event] = journal.events
    assert (event["system"], event["prompt"], event["reply"]) == (
        "Be brief.",
        "Plan, please.",
        "Plan é",
    )
    assert totals(journal.events) == {
        "calls": 1,
        "input_tokens": 11,
        "output_tokens": 7,
        "usd": None,
    }
    assert server.requests[0]["model"] == "some-model"
    assert "temperature" not in server.requests[0]
    assert server.key not in (tmp_path / "journal.jsonl").read_text()


def test_a_missing_key_is_named_before_any_call(client, provider, monkeypatch):
    monkeypatch.delenv(f"{provider.upper()}_API_KEY")
    with pytest.raises(InputError, match=f"{provider.upper()}_API_KEY is not set"):
        client(base_url=None)
    llm, _ = client(Fail(401))
    with pytest.raises(InputError, match=f"{provider.upper()}_API_KEY is not set"):
        llm.ask("s", "p")


@pytest.mark.parametrize(
    ("status", "message", "said"),
    [
        (401, "Incorrect API key: sk-made-up-for-a-test", "rejected the key"),
        (403, "Forbidden", "rejected the key"),
        (404, "model: nope", "does not know the model 'nope'"),
        (400, "The model `nope` does not exist", "does not know the model 'nope'"),
        (400, "Unsupported value for effort", "llm.effort"),
    ],
)
def test_wrong_settings_stop_at_the_first_try(client, server, status, message, said):
    llm, _ = client(Fail(status, message), model="nope")
    with pytest.raises(InputError, match=said) as caught:
        llm.ask("s", "p")
    assert len(server.requests) == 1
    assert server.key not in str(caught.value)


def test_a_key_revoked_midway_only_ends_the_calls(client):
    llm, _ = client(Say(), Fail(401))
    llm.ask("s", "p")
    with pytest.raises(Exhausted, match="rejected the key"):
        llm.ask("s", "p")


@pytest.mark.parametrize("status", [429, 500, 503, 529])
def test_rate_limits_and_overload_get_bounded_retries(client, server, status):
    busy = Fail(status, headers=AT_ONCE)
    llm, _ = client(busy, busy, Say("At last."), busy, retries=2)
    assert llm.ask("s", "p").text == "At last."
    for _ in range(2):
        with pytest.raises(Exhausted, match="each of 3 tries"):
            llm.ask("s", "p")
    assert len(server.requests) == 6


def test_a_time_out_is_retried_and_counts_against_the_cap(client, server):
    llm, journal = client(Hang(), timeout=0.3, retries=1, max_tokens=500)
    with pytest.raises(Exhausted, match=r"llm\.timeout"):
        llm.ask("s", "p")
    used = totals(journal.events)
    assert (used["calls"], used["lost_calls"], used["output_tokens"]) == (0, 2, 1000)


def test_a_reply_may_stream_for_longer_than_the_time_out(client):
    llm, _ = client(Say("Slowly.", pause=0.3), timeout=1.2, retries=0)
    assert llm.ask("s", "p").text == "Slowly."


@pytest.mark.parametrize("broken", [Say(events=4), Say(events=4, error="Busy"), Say(pause=9)])
def test_half_a_reply_is_not_taken_but_is_counted(client, broken):
    llm, journal = client(broken, Say("Whole."), timeout=1.0)
    assert llm.ask("s", "p").text == "Whole."
    assert totals(journal.events)["lost_calls"] == 1


def test_a_server_that_does_not_stream(client):
    reply = client(Say("At once.", streamed=False))[0].ask("s", "p")
    assert (reply.text, reply.input_tokens, reply.output_tokens) == ("At once.", 11, 7)


@pytest.mark.parametrize("streamed", [True, False])
@pytest.mark.parametrize("provider", ["openai"])
def test_content_as_a_list_of_parts(client, streamed):
    parts = [{"type": "thinking", "thinking": "Hm."}, *({"type": "text", "text": t} for t in "ab")]
    assert client(Say(parts, streamed=streamed))[0].ask("s", "p").text == "ab"


def test_a_reply_has_room_to_think_and_less_where_the_model_has_less(client, server):
    def limited(request):
        said = "max_tokens is too large: This model supports at most 8192 completion tokens."
        return Fail(400, said) if request["max_tokens"] > 8192 else Say()

    assert client(limited)[0].ask("s", "whole", short="short").text == "Hello."
    assert [request["max_tokens"] for request in server.requests] == [32_000, 16_000, 8000]
    assert "whole" in str(server.requests[-1])


@pytest.mark.parametrize(
    "fault",
    [
        Fail(
            400,
            "'max_tokens' or 'max_completion_tokens' is too large: 8192. "
            "This model's maximum context length is 4096 tokens.",
        ),
        Fail(
            400, "This model's maximum context length is 4096 tokens. However, you requested 9000."
        ),
        Fail(429, "Request too large for m on tokens per min (TPM): Limit 30000, Requested 38000."),
        Say(events=0, error="The prompt is longer than the maximum context length."),
    ],
)
def test_an_overflow_gets_the_short_prompt_and_ends_no_later_call(client, fault):
    llm, _ = client(lambda request: fault if "lengthy" in str(request) else Say())
    assert [llm.ask("s", "lengthy", short="brief").text for _ in range(2)] == ["Hello."] * 2


def test_a_prompt_that_the_server_cuts_in_silence_is_sent_again_short(client, server):
    llm, journal = client(Say("Of half.", tokens=(4096, 9)), Say("Of all.", tokens=(900, 9)))
    for _ in range(2):
        assert llm.ask("s", "word " * 5000, short="word " * 900).text == "Of all."
    assert len(server.requests) == 3 and totals(journal.events)["input_tokens"] == 4096 + 1800
    assert ["read only 4,096 tokens" in warning for warning in journal.warnings] == [True]


def test_a_tokenizer_that_needs_fewer_tokens_than_we_guess_is_no_cut(client):
    llm, journal = client(Say(tokens=(3300, 9)))
    llm.ask("s", "word " * 5000, short="word")
    assert not journal.warnings


def test_retry_after_ms_comes_before_retry_after(client):
    busy = Fail(429, headers={"retry-after-ms": "20", "retry-after": "3600"})
    assert client(busy, Say())[0].ask("s", "p").text == "Hello."


def test_the_fixed_part_is_cached_and_cheaper(client, server, provider):
    llm, journal = client(Say(tokens=(1000, 10), cached=800), input_price=10.0, output_price=50.0)
    llm.ask("s", "Fixed. Varying.", fixed=6)
    assert totals(journal.events)["usd"] == pytest.approx((200 * 10 + 800 * 1 + 10 * 50) / 1e6)
    if provider == "anthropic":  # the other caches by itself
        fixed, rest = server.requests[0]["messages"][0]["content"]
        assert fixed["text"] == "Fixed." and "cache_control" in fixed.keys() - rest.keys()


@pytest.mark.parametrize("provider", ["openai"])
@pytest.mark.parametrize("name", ["store", "stream_options", "max_tokens", "max_completion_tokens"])
def test_an_option_is_sent_until_the_server_objects(client, server, name):
    llm, _ = client(lambda request: Fail(400, f"Unknown: '{name}'") if name in request else Say())
    llm.ask("s", "p"), llm.ask("s", "p")
    first, _, last = server.requests
    assert first["store"] is False and first.keys() - last.keys() == {name}


@pytest.mark.parametrize(
    ("fault", "error", "said"),
    [
        (Fail(429, headers={"retry-after": "3600"}), Exhausted, "wait of 3600 s"),
        (Fail(429, "insufficient_quota"), Exhausted, "no credit"),
        (Fail(402), Exhausted, "no credit"),
        (Fail(400, "request exceeds the available context size"), TooLong, "too long"),
        (Fail(413), TooLong, "too long"),
        (Fail(400, "Odd request"), Unavailable, "Odd request"),
    ],
)
def test_what_waiting_cannot_cure_is_not_retried(client, server, fault, error, said):
    llm, _ = client(fault)
    with pytest.raises(error, match=said):
        llm.ask("s", "p")
    assert len(server.requests) == 1


@pytest.mark.parametrize("raw", [Raw("<html>", "text/html"), Raw("{}"), Raw('{"a": '), Raw("[]")])
def test_a_response_that_is_no_message(client, raw):
    llm, _ = client(raw, retries=0)
    with pytest.raises(Exhausted, match="not a message"):
        llm.ask("s", "p")


def test_endings_and_missing_counts(client):
    llm, _ = client(Say("def bu", "cut_off"), Say(None, "refused"), Say("abcdef", tokens=None))
    cut, refused, uncounted = (llm.ask("s", "p" * 30) for _ in range(3))
    assert (cut.text, cut.ending, refused.text, refused.ending) == (
        "def bu",
        "cut_off",
        "",
        "refused",
    )
    assert uncounted.estimated and uncounted.input_tokens > 0 and uncounted.output_tokens > 0


def spendthrift(request):
    """The most that a provider could charge for a request."""
    asked = sum(len(message["content"].encode()) for message in request["messages"])
    return Say(tokens=(asked, request["max_tokens"]))


@pytest.mark.parametrize("cap", [{"tokens": 5000}, {"usd": 0.02}])
def test_caps_hold_with_calls_under_way_together(client, cap):
    llm, journal = client(spendthrift, max_tokens=900, input_price=2.0, output_price=8.0, **cap)
    with ThreadPoolExecutor(4) as pool:
        calls = [pool.submit(llm.ask, "s", "é" * 200) for _ in range(12)]
    refused = [str(call.exception()) for call in calls if call.exception()]
    used = totals(journal.events)
    assert used["calls"] >= 2 and refused and f"budget.{next(iter(cap))}=" in refused[0]
    assert used["input_tokens"] + used["output_tokens"] <= cap.get("tokens", 100_000)
    assert used["usd"] == pytest.approx(
        (2 * used["input_tokens"] + 8 * used["output_tokens"]) / 1e6
    )
    assert used["usd"] <= cap.get("usd", 1)


def test_a_cap_in_dollars_needs_prices(client):
    with pytest.raises(InputError, match=r"llm\.input_price"):
        client(usd=1.0)


def test_a_resumed_run_pays_for_no_call_twice_and_keeps_its_cap(client, server):
    client(Say("First.", tokens=(400, 500)))[0].ask("s", "p", key="one")
    llm, journal = client(tokens=1000)
    assert llm.ask("s", "reworded", key="one").text == "First."
    with pytest.raises(Exhausted, match=r"budget\.tokens"):
        llm.ask("s", "p", key="two")
    assert len(server.requests) == totals([*journal.earlier, *journal.events])["calls"] == 1


def test_manual_waits_for_the_reply_file_or_for_stop(tmp_path, monkeypatch):
    llm = connect(LLMSettings("manual"), journal=Journal(), tokens=10**5, usd=None, folder=tmp_path)
    asked = threading.Event()
    monkeypatch.setattr("builtins.print", lambda *_, **__: asked.set())
    with ThreadPoolExecutor(1) as pool:
        call = pool.submit(llm.ask, "System.", "Question?", key="one")
        assert asked.wait(30) and not call.done()
        prompt = (tmp_path / "llm" / "one.prompt.md").read_text()
        (tmp_path / "llm" / "one.reply.md").write_text("Réponse", encoding="utf-16")
    assert (prompt, call.result().text) == ("System.\n\nQuestion?\n", "Réponse")
    (tmp_path / "llm" / "STOP").touch()
    with pytest.raises(Exhausted, match="STOP"):
        llm.ask("s", "p", key="two")


@pytest.mark.parametrize(
    ("settings", "said"),
    [
        (LLMSettings("replay"), r"llm\.run=DIR"),
        (LLMSettings("replay", run="no-such-run"), "Cannot read no-such-run"),
        (LLMSettings("openai", base_url="localhost:8080"), "must be an address"),
        (LLMSettings("openai", base_url="http://me:secret@127.0.0.1/v1"), "holds a login"),
        (LLMSettings("manual", repairs=-1), r"llm\.repairs must be .* from 0, not -1"),
        (LLMSettings("anthropic", temperature=0.5), "takes no temperature"),
    ],
)
def test_bad_settings_are_named(tmp_path, settings, said):
    with pytest.raises(InputError, match=said):
        connect(settings, journal=Journal(), tokens=1000, usd=None, folder=tmp_path)
