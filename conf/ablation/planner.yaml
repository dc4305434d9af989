# Who chooses the module that acts next. Needs an LLM; three seeds give pass@3.
variants:
  fixed: [search.planner=fixed]
  guided: [search.planner=guided]
  random: [search.planner=random]
