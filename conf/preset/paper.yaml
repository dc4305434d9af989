# @package _global_
# The method as published: the LLM alone plans one round and ranks paths that nobody measured.
preset: paper
search:
  rounds: 1
modules:
  candidates: 2
optimizer:
  k: 2
