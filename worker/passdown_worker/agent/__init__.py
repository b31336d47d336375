"""The migration agent: condenses a session, has a model narrate it, and checks what the model wrote."""

from typing import NamedTuple

from passdown_worker.agent.settings import MIN_WINDOW, ModelSettings

_CHECK_SECONDS = 30


class ModelCheck(NamedTuple):
    ok: bool
    detail: str


def check_model(settings: ModelSettings) -> ModelCheck:
    """Send the model one tiny request, with nothing of any session in it."""
    # Imported here, as they load the SDK.
    from passdown_worker.agent.faults import Fault, Remedy, corrected
    from passdown_worker.agent.provider import Provider
    from passdown_worker.agent.request import Profile, Request

    if not settings.model:
        return ModelCheck(True, "none is set (PASSDOWN_MODEL), so handoffs are facts-only")
    provider = Provider(settings)
    profile: Profile | None = Profile(MIN_WINDOW, settings.model_shape)
    while profile:
        request = Request(lambda: [{"role": "user", "content": "Say OK."}], 8, 16, profile)
        try:
            provider.complete(request, min(settings.model_timeout, _CHECK_SECONDS))
            break
        except Fault as fault:
            if not (profile := corrected(request, fault) if fault.remedy is Remedy.RENAME_LIMIT else None):
                return ModelCheck(False, f"{settings.model}: {fault}")
    window = settings.model_window or provider.stated_window()
    known = f"its window is {window} tokens" if window else "its window will be learned from use"
    return ModelCheck(True, f"{settings.model} answers; {known}")
