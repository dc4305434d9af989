"""Hydra's config groups. The defaults of single keys are in `spio.core.settings`."""
