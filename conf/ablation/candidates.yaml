# How many plans each module adds to its baseline, per round.
variants:
  candidates0: [modules.candidates=0]
  candidates1: [modules.candidates=1]
  candidates2: [modules.candidates=2]
