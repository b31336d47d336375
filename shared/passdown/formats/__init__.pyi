from .reading import load as load
from .reading import parse as parse
from .reading import read as read
from .writing import write as write
from .writing import write_like as write_like
