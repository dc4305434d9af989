"""Executors: the processes in which jobs run, and their confinement."""
