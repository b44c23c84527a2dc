"""TabPFN v2 (Hollmann et al., 2025). It requires the optional dependency `tabpfn`."""

from importlib.util import find_spec
from pathlib import Path

import numpy as np

from bench import InputError, ModelCard, Regressor
from bench.models.base.checkpoints import HubCheckpoint

VERSION = 2
_CHECKPOINT = HubCheckpoint("Prior-Labs/TabPFN-v2-reg", index_file="tabpfn-v2-regressor.ckpt")


class TabPfn(Regressor):
    card = ModelCard(
        name="tabpfn",
        description="Prior Labs' TabPFN v2, which reads the training rows as its context.",
        paper_url="https://doi.org/10.1038/s41586-024-08328-6",
        code_url="https://github.com/PriorLabs/TabPFN",
        checkpoint=_CHECKPOINT.repository,
        licence="Prior Labs License",
        size=11_081_864,
        pretraining_data=("synthetic",),
    )

    def _fetch_weights(self) -> Path:
        if not find_spec("tabpfn"):
            raise InputError("tabpfn is not installed. In a clone, run: pip install '.[tabpfn]'")
        return _CHECKPOINT.fetch_file(_CHECKPOINT.index_file)

    def get_card(self) -> ModelCard:
        return _CHECKPOINT.pin_card(self.card)

    def prepare(self) -> None:
        self._fetch_weights()

    def fit(self, x: np.ndarray, y: np.ndarray) -> None:
        from tabpfn import TabPFNRegressor

        self.regressor = TabPFNRegressor(
            model_path=self._fetch_weights(),
            device=self.device,
            random_state=self.seed,
            ignore_pretraining_limits=True,  # otherwise it rejects over 1,000 rows on a CPU
        ).fit(x, y)

    def predict(self, x: np.ndarray) -> np.ndarray:
        return np.asarray(self.regressor.predict(x))
