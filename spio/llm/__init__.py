"""Talking to an LLM: providers, caps, retries, and reading what comes back."""
