"""The half of the validators that runs in a worker, beside the code under examination."""
