from .encoder import Encoder as Encoder
from .encoder import load_encoder as load_encoder
from .encoder import optional_encoder as optional_encoder
from .tokenizers import BYTES_PER_TOKEN as BYTES_PER_TOKEN
from .truncation import report_truncation as report_truncation
from .windows import WindowedEncoder as WindowedEncoder
from .windows import Windows as Windows
from .windows import optional_windowed_encoder as optional_windowed_encoder
