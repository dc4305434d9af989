"""Sweeps: tables by variants by seeds, on one machine or a Dask cluster."""
