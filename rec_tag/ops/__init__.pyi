from .hashing import hash_terms as hash_terms
from .linear import SparseLinear as SparseLinear
from .ragged import row_numbers as row_numbers
