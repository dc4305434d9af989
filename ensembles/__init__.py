"""Choosing and combining whole pipelines."""
