# SPIO beside a plain learner, and beside the same LLM asked once. Needs an LLM.
variants:
  xgboost: [system=xgboost]
  zero_shot: [system=zero_shot]
  chain_of_thought: [system=chain_of_thought]
  spio: [system=spio]
