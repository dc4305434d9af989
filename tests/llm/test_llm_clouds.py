"""Bedrock, Vertex and Azure through the SDKs' own clients, on loopback and with made-up logins."""

import os
from types import SimpleNamespace

import pytest

from spio.core.journal import Journal
from spio.core.settings.llm import LLMSettings
from spio.llm.client import connect
from spio.runtime.errors import InputError


@pytest.fixture
def ask(server, tmp_path, monkeypatch):
    """With no login of this machine's, and no way for a library to look for one."""
    for name in list(os.environ):
        if name.startswith(("AWS_", "AZURE_", "GOOGLE_", "CLOUD_ML", "OPENAI_API_VERSION")):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    for name in (
        "AWS_CONFIG_FILE",
        "AWS_SHARED_CREDENTIALS_FILE",
        "GOOGLE_APPLICATION_CREDENTIALS",
    ):
        monkeypatch.setenv(name, str(tmp_path / "login"))

    def ask(provider, path="", model="m", **environment):
        for name, value in environment.items():
            monkeypatch.setenv(name, value)
        address = None if path is None else server.address("anthropic") + path
        settings = LLMSettings(provider, model, address)
        llm = connect(settings, journal=Journal(), tokens=10**5, usd=None, folder=tmp_path)
        assert llm.ask("s", "p").text == "Hello."
        return server.calls[-1]

    return ask


def test_bedrock(ask):
    pytest.importorskip("botocore")
    with pytest.raises(InputError, match=r"Set llm\.model"):
        ask("bedrock", model=None)
    with pytest.raises(InputError, match="Check your AWS credentials"):
        ask("bedrock", AWS_REGION="eu-west-1")
    path, headers = ask("bedrock", AWS_ACCESS_KEY_ID="made-up", AWS_SECRET_ACCESS_KEY="also")
    assert path == "/model/m/invoke-with-response-stream"
    assert "Credential=made-up/" in headers["authorization"]


def test_vertex(ask, monkeypatch):
    pytest.importorskip("google.auth")
    with pytest.raises(InputError, match="CLOUD_ML_REGION"):
        ask("vertex")
    projects = dict.fromkeys(["GOOGLE_CLOUD_PROJECT", "ANTHROPIC_VERTEX_PROJECT_ID"], "ours")
    with pytest.raises(InputError, match="Check your Google"):
        ask("vertex", CLOUD_ML_REGION="here", **projects)
    login = SimpleNamespace(token="made-up", expired=False, refresh=lambda _: None)
    monkeypatch.setattr("google.auth.default", lambda **_: (login, "ours"))  # Google's sign-in
    path, headers = ask("vertex")
    assert path == "/projects/ours/locations/here/publishers/anthropic/models/m:streamRawPredict"
    assert headers["authorization"] == "Bearer made-up"


@pytest.mark.parametrize("provider", ["azure", "openai"])
@pytest.mark.parametrize(
    "start", ["", "/openai/deployments/m", "/openai/deployments/m/chat/completions"]
)
def test_azure_by_an_address_with_its_version(ask, provider, start):
    path, headers = ask(provider, f"{start}?api-version=2026-01-01", AZURE_OPENAI_API_KEY="made-up")
    assert path == "/openai/deployments/m/chat/completions?api-version=2026-01-01"
    assert headers["api-key"] == "made-up"


def test_azure_by_its_environment_variables(ask, server):
    with pytest.raises(InputError, match="OPENAI_API_VERSION"):
        ask("azure", None, AZURE_OPENAI_ENDPOINT=server.address("azure"))
    path, headers = ask("azure", None, OPENAI_API_VERSION="v", AZURE_OPENAI_AD_TOKEN="made-up")
    assert path == "/openai/deployments/m/chat/completions?api-version=v"
    assert headers["authorization"] == "Bearer made-up" and server.key not in str(headers)
