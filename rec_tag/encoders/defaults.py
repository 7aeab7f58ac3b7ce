"""The encoders that models use by default."""

TINY_BERT = "google/bert_uncased_L-2_H-128_A-2"
MINI_LM = "sentence-transformers/all-MiniLM-L6-v2"
