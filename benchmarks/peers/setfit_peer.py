"""SetFit: `ENCODER STEPS`. Contrastive pairs fine-tune the encoder, under a logistic regression."""

from collections.abc import Callable
from pathlib import Path

import pandas as pd
from common import main
from datasets import Dataset
from setfit import SetFitModel, Trainer, TrainingArguments


def train(data: Path, model: Path, encoder: str, steps: str) -> None:
    """By default it trains on every pair of rows, so a limit on the steps is usual."""
    rows, fitted = Dataset.from_pandas(pd.read_csv(data)), SetFitModel.from_pretrained(encoder)
    settings = TrainingArguments(
        output_dir=str(model.parent / "run"),
        num_iterations=20,
        max_steps=int(steps),
        save_strategy="no",
        report_to="none",
        show_progress_bar=False,
    )
    Trainer(fitted, settings, rows).train()
    fitted.save_pretrained(model)


def load(model: Path) -> Callable:
    fitted = SetFitModel.from_pretrained(str(model))

    def predict(data: Path) -> tuple:
        texts = pd.read_csv(data)["text"].tolist()
        return len(texts), [str(label) for label in fitted.predict(texts, as_numpy=True)]

    return predict


main("setfit", train, load)
