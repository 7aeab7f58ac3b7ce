from . import loop as loop
from . import run as run
from . import start as start
