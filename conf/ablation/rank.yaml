# The first-ranked path against lower ones. With preset=paper the ranking is the LLM's.
variants:
  rank1: [optimizer=s, optimizer.rank=1]
  rank2: [optimizer=s, optimizer.rank=2]
  rank3: [optimizer=s, optimizer.rank=3]
  rank4: [optimizer=s, optimizer.rank=4]
