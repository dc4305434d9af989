# SPIO-S: select one path.
name: s
