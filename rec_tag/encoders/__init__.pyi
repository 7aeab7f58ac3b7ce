from .encoder import Encoder as Encoder
from .encoder import load_encoder as load_encoder
from .encoder import optional_encoder as optional_encoder
from .tokenizers import BYTES_PER_TOKEN as BYTES_PER_TOKEN
