"""How large an input may be. Each limit is far above what real data needs."""

MAX_LINE_CHARACTERS = 2**24
HEADER_WITHIN_LINES = 30
MAX_COLUMNS = 10_000
MAX_FEATURES = 100
MAX_TAGS = 1_000_000
MAX_CLASSES = 10_000

MAX_UNPACKED_BYTES = 32 * 2**30
# Text shrinks about tenfold when packed. Small archives may shrink as much as they like.
MAX_PACKING_RATIO = 200
ALWAYS_UNPACKED_BYTES = 256 * 2**20

# Files are read this many rows at a time.
PART_ROWS = 20_000
