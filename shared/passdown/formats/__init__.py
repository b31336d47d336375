"""Any agent's session in, a valid request for any provider out."""

import lazy_loader

# Lazy, because `passdown --help` imports `formats.names`.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
