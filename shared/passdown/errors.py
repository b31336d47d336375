"""Every error that Passdown raises on purpose. Each message is one line that names the cause."""


class PassdownError(Exception):
    """The base of them all."""


class InputError(PassdownError, ValueError):
    """A session, option or id cannot be used as given."""


class LimitError(InputError):
    """A session is past a documented limit."""


class BudgetError(InputError):
    """What must be kept does not fit the token budget."""


class SessionChangedError(InputError):
    """The messages that a handoff covers were edited after it was submitted."""


class SettingError(InputError):
    """An environment variable holds a value that cannot be used."""


class UnknownJobError(InputError, LookupError):
    """No stored job has this id."""


class StoreError(PassdownError):
    """The store is unreachable, full or refuses the request."""


class JobStateError(InputError):
    """The job's state does not allow this, such as cancelling one that has succeeded."""


class JobFailedError(PassdownError):
    """The job ended without a handoff; its failure log says why."""


class JobCancelledError(PassdownError):
    """The job was cancelled before it had a handoff."""


class JobTimeoutError(PassdownError, TimeoutError):
    """The wait ended first. The job itself carries on."""


class ModelError(PassdownError):
    """The model failed for good. A queued job degrades instead of raising this."""


def with_causes(error: BaseException) -> list[BaseException]:
    """The error, then each one that it was raised from."""
    chain = [error]
    while (cause := chain[-1].__cause__) is not None and cause not in chain:
        chain.append(cause)
    return chain
