# The top k paths, with equal weights.
variants:
  k1: [optimizer=e, optimizer.k=1]
  k2: [optimizer=e, optimizer.k=2]
  k3: [optimizer=e, optimizer.k=3]
  k4: [optimizer=e, optimizer.k=4]
