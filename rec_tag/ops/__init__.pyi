from .frozen import FrozenArray as FrozenArray
from .hashing import find_hashes as find_hashes
from .hashing import hash_terms as hash_terms
from .linear import SparseLinear as SparseLinear
from .ragged import row_numbers as row_numbers
from .vectors import centre_and_normalise as centre_and_normalise
from .vectors import rbf_kernel as rbf_kernel
