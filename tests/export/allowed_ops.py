"""The ops that an export may hold beside TensorFlow's own, with the attributes that matter.

Each is in `ops_lib` of tensorflow_text/BUILD, which tensorflow_serving/model_servers/BUILD links,
in tensorflow-text 2.12.1 (Serving 2.17 to 2.19) and 2.20. Look there before adding one.

Serving 2.20 builds ICU from third_party/icu/BUILD, with stub data, and tensorflow-text 2.20's
kernels no longer bring the normalisation data along. That rules out CaseFoldUTF8, NFKC and NFKD.
NFC and NFD are compiled into ICU (NORM2_HARDCODE_NFC_DATA).
"""

TEXT_OPS = {
    "NormalizeUTF8:NFC",
    "NormalizeUTF8:NFD",
    "SentencepieceOp",
    "SentencepieceTokenizeOp",
    "WordpieceTokenizeWithOffsets",
}
