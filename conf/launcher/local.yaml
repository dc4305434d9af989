# This machine's cores.
name: local
