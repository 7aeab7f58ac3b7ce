"""Options that make each model quick on the planted data, and the variants worth checking."""

from dataclasses import fields

from rec_tag.registry import lookup, parse_spec

SMALL_NET = "dropout=0.1,learning_rate=0.02,epochs=2"

QUICK = {
    # click
    "rnn": "units=32,history=10,epochs=2,learning_rate=0.01",
    "dnn": "units=64,history=10,epochs=2,learning_rate=0.01",
    "deep_crossing": "units=64,history=10,epochs=2,learning_rate=0.01",
    "dcn": "units=16,history=10,epochs=2,learning_rate=0.01",
    "din": "units=32,attention_units=8,history=10,epochs=2,pretrain_epochs=0,learning_rate=0.01",
    "nrms": "heads=2,head_size=8,history=10,epochs=2,pretrain_epochs=0,learning_rate=0.01",
    "recommender": "towers=1,units=16,epochs=1,reranker_requests=600",
    # tagging
    "itag": "units=16,attention_units=8,epochs=2,batch_size=32,learning_rate=0.02,max_tags=5",
    "tagger": "units=8,epochs=2",
    "tlstm": "units=16,attention_units=8,topics=4,epochs=3,batch_size=32,learning_rate=0.03",
    "transformer_tagger": "epochs=2,learning_rate=0.003",
    "xml_cnn": "filters=16,bottleneck=32,epochs=4,batch_size=32,learning_rate=0.01",
    # classification
    "text_lstm": f"{SMALL_NET},units=16",
    "bilstm": f"{SMALL_NET},units=8",
    "attention_bilstm": f"{SMALL_NET},units=8",
    "blstm_2dcnn": f"{SMALL_NET},units=8",
    "han": f"{SMALL_NET},units=8,word_layer=cnn",
    "kim_cnn": f"{SMALL_NET},filters=8",
    "chollet_cnn": f"{SMALL_NET},filters=16",
    "bow_mlp": "epochs=2",
    "transformer": "epochs=2,learning_rate=0.003",
    "stack": "folds=2",
    "classifier": "folds=2",
}

# The shared suite takes long on these, and a model of their family is quicker. It runs in .ci/full.
SLOW = {
    "rnn",
    "deep_crossing",
    "din",
    "nrms",
    "tlstm",
    "bilstm",
    "attention_bilstm",
    "blstm_2dcnn",
    "han",
    "dcn",
    "dnn",
    "itag",
    "tagger",
    "text_lstm",
    "chollet_cnn",
    "kim_cnn",
    "stack",
    "transformer_tagger",
}

# Checked by .ci/full.
VARIANTS = [
    # click
    "dcn:form=vector",
    "din:normalize=true",
    "recommender:towers=2",
    "recommender:preset=fast",  # Its best preset differs only in `reranker_requests`.
    "rnn:cell=gru",
    "rnn:tune_layers=1",
    "rnn:cell=rnn,epochs=6,learning_rate=0.003",
    "rnn:history=20,l2=0.0001,refit=true",
    # tagging
    "itag:layers=2,beam_width=1,embeddings=random,refit=true",
    "itag:copying=false,epochs=5",
    "tagger:encoder=none",
    "tagger:preset=best",
    "tagger:preset=fast,encoder=none",
    "tlstm:head=softmax1",
    "tlstm:head=softmax2,topics=0",
    "xml_cnn:sample_above=0,negatives=2",
    "xml_cnn:objective=softmax,bottleneck=0,chunks=1",
    # classification
    "naive_bayes:variant=bernoulli",
    "han:word_layer=lstm",
    "kim_cnn:embeddings=encoder",
    "bow_mlp:layers=32,16,refit=true,learning_rate=0.02",
    "transformer:tune_layers=0,class_weight=balanced",
    "stack:combiner=xgboost",
    "stack:members=svm,bow_mlp,refit=true",
    "classifier:encoder=none",
    "classifier:preset=best",
    "classifier:preset=fast,encoder=none",
]

# Of the slow models and the variants, .ci/run checks these.
ESSENTIAL = {"tagger", *(spec for spec in VARIANTS if "preset=fast,encoder=none" in spec)}


def quick_options(spec, encoder):
    name, options = parse_spec(spec)
    if "encoder" in {field.name for field in fields(lookup(name).recipe)}:
        options.setdefault("encoder", encoder)
    return name, parse_spec(f"{name}:{QUICK.get(name, '')}")[1] | options
