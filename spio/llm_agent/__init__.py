"""The LLM as an agent: prompts, what they may share, and repair."""
