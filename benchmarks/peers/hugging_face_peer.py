"""transformers' Trainer: `ENCODER EPOCHS RATE`. All the weights are fine-tuned."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd
from common import main
from datasets import Dataset
from transformers import (
    AutoModelForSequenceClassification,
    AutoTokenizer,
    Trainer,
    TrainingArguments,
    pipeline,
)

BATCH_SIZE, MAX_TOKENS = 32, 128


def train(data: Path, model: Path, encoder: str, epochs: str, rate: str) -> None:
    table, tokenizer = pd.read_csv(data), AutoTokenizer.from_pretrained(encoder)
    classes, names = pd.factorize(table["label"].astype(str))
    tokens = tokenizer(table["text"].tolist(), truncation=True, max_length=MAX_TOKENS)
    net = AutoModelForSequenceClassification.from_pretrained(
        encoder, id2label=dict(enumerate(names))
    )
    settings = TrainingArguments(
        str(model.parent / "run"),
        num_train_epochs=int(epochs),
        learning_rate=float(rate),
        per_device_train_batch_size=BATCH_SIZE,
        train_sampling_strategy="group_by_length",
        warmup_steps=0.1,
        weight_decay=0.01,
        save_strategy="no",
        disable_tqdm=True,
    )
    rows = Dataset.from_dict({**tokens, "labels": classes})
    trainer = Trainer(net, settings, train_dataset=rows, processing_class=tokenizer)
    trainer.train()
    trainer.save_model(str(model))


def load(model: Path) -> Callable:
    classify = pipeline("text-classification", str(model), batch_size=BATCH_SIZE, truncation=True)

    def predict(data: Path) -> tuple:
        texts = pd.read_csv(data)["text"]
        by_length = texts[texts.str.len().sort_values().index]  # So that little is padded.
        labels = [answer["label"] for answer in classify(by_length.tolist())]
        return len(texts), pd.Series(labels, by_length.index).sort_index().tolist()

    return predict


main("transformers", train, load)
