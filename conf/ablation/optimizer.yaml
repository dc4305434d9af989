# SPIO-S against SPIO-E.
variants:
  s: [optimizer=s]
  e: [optimizer=e]
