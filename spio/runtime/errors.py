"""The two failures that are not bugs of ours."""


class InputError(ValueError):
    """The user's files or settings are at fault. The message names the cause and what to try."""


class PlanError(Exception):
    """A plan's code raised, or returned something unusable."""

    def __init__(self, step: str, reason: str) -> None:
        super().__init__(step, reason)
        self.step = step
        self.reason = reason

    def __str__(self) -> str:
        return f"The {self.step} plan failed: {self.reason}"
