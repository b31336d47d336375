"""Any agent's session in, a valid request for any provider out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from passdown.formats.reading import load, parse, read
    from passdown.formats.writing import write, write_like

__all__ = ["load", "parse", "read", "write", "write_like"]


# Lazy, because `passdown --help` imports `formats.names`.
def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    module = import_module(f"{__name__}.{'writing' if name.startswith('write') else 'reading'}")
    globals()[name] = getattr(module, name)
    return globals()[name]
