"""The page's table of standard splits, beside their published figures."""

from typing import NamedTuple

from benchmarks.results import Result


class Standard(NamedTuple):
    path: str
    metric: str
    published: str


SPLITS = (
    Standard("classification/thucnews", "accuracy", "-"),
    Standard("tagging/duee", "micro_f1", "BERT .946 (percent4/keras_bert_multi_label_cls)"),
    Standard("classification/germeval2018", "macro_f1", "The shared task's winner .768"),
    Standard("classification/banking77-10shot", "accuracy", "RoBERTa .843, CPFT .872, ICDA .898"),
    Standard("classification/banking77", "accuracy", "BERT .937 (Casanueva et al. 2020)"),
    Standard("classification/tweeteval-emotion", "macro_f1", "RoBERTa .761, TimeLMs .802"),
    Standard("classification/trec6", "accuracy", "BLSTM-2DCNN .961, USE .981"),
    Standard("classification/ohsumed", "accuracy", "BERT .705, BertGCN .728"),
    Standard("tagging/reuters", "micro_f1", "BERT .907 (Huang et al. 2021)"),
)


def standard_lines(found: dict[str, dict[str, Result]]) -> list[dict]:
    """A line for each split, with the scores of the default and of the best preset, or None."""

    def score(split: Standard, *ways: str) -> float | None:
        task = split.path.partition("/")[0]
        model = {"tagging": "tagger", "classification": "classifier"}[task]
        rows = (found[task].get(f"{split.path} {way.format(model)}") for way in ways)
        return next((row["metrics"][split.metric] for row in rows if row), None)

    return [
        {
            **split._asdict(),
            "default": score(split, "train {}", "quality {}"),
            "best": score(split, "train {} --preset best", "quality {}:preset=best"),
        }
        for split in SPLITS
    ]
