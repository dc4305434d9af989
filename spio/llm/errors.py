"""How a call can fail. Wrong settings raise InputError instead."""


class Unavailable(Exception):
    """This call has no answer. The caller goes on with what it has, and says why."""


class TooLong(Unavailable):
    """The prompt is more than the model's context, or the caps, allow. A shorter one may do."""


class Exhausted(Unavailable):
    """No later call will be answered either."""


class Rejected(Exception):
    """The provider refuses the key, the model or another setting."""


class Transient(Exception):
    """A rate limit, an overload, a time-out or a garbled response: worth another try."""

    def __init__(self, reason: str, *, wait: float | None = None, billable: bool = False) -> None:
        super().__init__(reason)
        self.wait = wait  # seconds, if the provider named them
        self.billable = billable  # whether the provider may have done the work regardless
