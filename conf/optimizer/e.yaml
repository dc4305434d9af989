# SPIO-E: combine several paths; `optimizer.k` says how many.
name: e
