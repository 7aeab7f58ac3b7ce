"""RecTools' SASRec (Kang and McAuley 2018) with the full softmax loss, on a GPU if there is one."""

import logging
from importlib.metadata import version

import numpy as np
import pandas as pd
import torch
from rectools.models import SASRecModel
from rectools.models.nn.transformers.lightning import TransformerLightningModule

from benchmarks.clicks.peer_replay import main
from benchmarks.peers.rectools_data import dataset

DEVICE = "cuda" if torch.cuda.is_available() else "cpu"


class UnpaddedSoftmax(TransformerLightningModule):
    """RecTools' loss, without the logits of the padding, which would take most of the time."""

    def training_step(self, batch: dict[str, torch.Tensor], batch_idx: int) -> torch.Tensor:
        items, clicked = self.torch_model.item_model.get_all_embeddings(), batch["y"] > 0
        states = self.torch_model.encode_sessions(batch, items)[clicked]
        return torch.nn.functional.cross_entropy(states @ items.T, batch["y"][clicked])


class SasRec:
    def __init__(self, events: pd.DataFrame, seed: int = 0, **settings: float):
        torch.manual_seed(seed)
        self.clicks, self.epochs = dataset(events), 0
        self.model = SASRecModel(lightning_module_type=UnpaddedSoftmax, **settings)

    def train(self, epochs: int) -> None:
        if more := epochs - self.epochs:
            self.model.fit_partial(self.clicks, more, more)
            self.items = pd.Index(self.model.data_preparator.get_known_item_ids())
            self.epochs = epochs

    @torch.no_grad()
    def score(self, histories: list[np.ndarray]) -> np.ndarray:
        """What `recommend` computes, for every item. Number 0 is the padding, on the left."""
        net, length = self.model.torch_model.to(DEVICE).eval(), self.model.session_max_len
        padded = [np.pad(history + 1, (length, 0))[-length:] for history in histories]
        items = net.item_model.get_all_embeddings()
        users = net.encode_sessions({"x": torch.tensor(np.array(padded), device=DEVICE)}, items)
        return (users[:, -1] @ items[1:].T).cpu().numpy()


if __name__ == "__main__":
    logging.getLogger("pytorch_lightning").setLevel(logging.ERROR)
    gpu = {"gpu": torch.cuda.get_device_name()} if DEVICE == "cuda" else {}
    main(SasRec, versions=f"rectools {version('rectools')}", **gpu)
