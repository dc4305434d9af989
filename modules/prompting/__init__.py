"""The agents' LLM side: what they tell a model, and how they read its answer.

The wording is in the templates of `modules/prompts/`.
"""
