"""Each waiting job or client holds a socket, and the usual soft limit is 1,024 or less."""

import resource

# macOS refuses a soft limit above this, even when the hard one is unlimited.
_ENOUGH = 10_240


def allow_many_connections() -> None:
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    if soft != resource.RLIM_INFINITY:
        wanted = _ENOUGH if hard == resource.RLIM_INFINITY else hard
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, wanted), hard))
