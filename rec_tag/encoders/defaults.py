"""The encoders that models pick."""

AUTO = "auto"  # The value of --encoder that leaves the choice to the model.
# After a name:
COMPACT = "+compact"  # The token table in 8 bits, and the layers in 16.
SHALLOW = "+shallow"  # The first third of the layers, compact.
STATIC = "+static"  # No layers: the mean of the tokens' embeddings.

TINY_BERT = "google/bert_uncased_L-2_H-128_A-2"  # Google's BERT-Tiny, not Huawei's TinyBERT.
MINI_LM = "sentence-transformers/all-MiniLM-L6-v2"
# Twice MiniLM's cost, and as good on topics, but far better on sentiment.
E5_SMALL = "intfloat/e5-small-v2"
MULTILINGUAL = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

# Four to eight times the cost of those above.
E5_BASE = "intfloat/e5-base-v2"
MPNET = "sentence-transformers/all-mpnet-base-v2"
CHINESE_BERT = "google-bert/bert-base-chinese"
MULTILINGUAL_MPNET = "sentence-transformers/paraphrase-multilingual-mpnet-base-v2"
LABSE = "sentence-transformers/LaBSE"

# What their model cards say. A copy in the hub's cache may lack its card.
LICENCES = {
    **dict.fromkeys((TINY_BERT, MINI_LM, MULTILINGUAL, MPNET), "apache-2.0"),
    **dict.fromkeys((CHINESE_BERT, MULTILINGUAL_MPNET, LABSE), "apache-2.0"),
    **dict.fromkeys((E5_SMALL, E5_BASE), "mit"),
}
