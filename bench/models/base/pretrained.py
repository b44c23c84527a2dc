"""Base classes of pretrained time-series models: inference, fine-tuning, and use as an encoder."""

import copy
from abc import abstractmethod
from collections.abc import Callable
from functools import cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np

from bench.models.arms import LEARNING_RATE_GRID, RANDOM_INIT_ARMS, TRAINED_ARMS, Arm
from bench.models.base.checkpoints import fetch_checkpoint_file
from bench.models.base.quantile_forecaster import QuantileForecaster
from bench.models.devices import scale_batch_size
from bench.models.numerics.standardization import Standardizer
from bench.models.numerics.trajectories import TrajectorySet, split_validation
from bench.models.roles import Encoder, TrainingSet
from bench.spec.model_card import ModelCard
from bench.spec.sensors import Sensors
from bench.utils.text import normalize_name

if TYPE_CHECKING:
    from torch import Tensor, nn


def fetch_checkpoint_directory(card: ModelCard) -> Path:
    """Return the directory of the card's checkpoint and revision, downloading it if necessary."""
    config_path, _ = (
        fetch_checkpoint_file(str(card.checkpoint), name, revision=card.revision)
        for name in ("config.json", "model.safetensors")
    )
    return config_path.parent


class PretrainedForecaster(QuantileForecaster):
    """A pretrained quantile forecaster that can be frozen, fine-tuned or trained from scratch.

    Args:
        adapt: `none` for zero-shot use, `lora`, `finetune`, `scratch` to train all of a new
            network, or `random` to leave a new network untrained.
        layers: The number of final layers that fine-tuning trains, in addition to the head.
        steps: The maximum number of optimizer steps.
        rate: The peak learning rate. By default it is selected on the validation split.
        lora_rank: The rank of each update, for `lora`.

    Attributes:
        tuning_horizon: The maximum horizon of a training window, in samples.
    """

    trains_network = True
    tuning_horizon: ClassVar[int]
    tuning_batch_size: ClassVar[int] = 16
    tuned_network: "nn.Module | None" = None

    def __init__(
        self, adapt: Arm, layers: int, steps: int, rate: float | None, lora_rank: int
    ) -> None:
        self.adapt, self.tuned_layer_count, self.lora_rank = adapt, layers, lora_rank
        self.steps, self.learning_rates = steps, (rate,) if rate else LEARNING_RATE_GRID

    @classmethod
    def requires_fit(cls, options: dict[str, Any]) -> bool:
        return normalize_name(str(options.get("adapt"))) in TRAINED_ARMS

    @classmethod
    def can_start_from_scratch(cls) -> bool:
        return True

    def prepare(self) -> None:
        fetch_checkpoint_directory(self.get_published_card())

    def get_published_card(self) -> ModelCard:
        """Return the card of the selected checkpoint, regardless of `adapt`."""
        return self.card

    def get_card(self) -> ModelCard:
        card = self.get_published_card()
        return card.without_pretraining() if self.adapt in RANDOM_INIT_ARMS else card

    @abstractmethod
    def load_frozen_network(self) -> "nn.Module":
        """Return the pretrained network, which is cached and shared between instances."""

    @abstractmethod
    def build_untrained_network(self) -> "nn.Module":
        """Return a new network with random weights."""

    @abstractmethod
    def get_tunable_modules(self, network: "nn.Module") -> "list[nn.Module]":
        """Return the modules to fine-tune. No frozen layer may lie between them and the output."""

    @abstractmethod
    def compute_loss(self, network: "nn.Module", past: "Tensor", future: "Tensor") -> "Tensor":
        """Return the scalar training loss, for `past` and `future` of shape `[series, time]`."""

    @cached_property
    def _random_network(self) -> "nn.Module":
        import torch

        from bench.models.acceleration import freeze

        torch.manual_seed(self.seed)  # all calls must get the same weights
        network = self.build_untrained_network().to(self.device)
        freeze(network, self.precision)
        return network

    @property
    def network(self) -> "nn.Module":
        """The network that `fit` trained, or else the frozen network."""
        if self.adapt == "random":
            return self._random_network
        return self.load_frozen_network() if self.tuned_network is None else self.tuned_network

    def _build_trainable_network(self, compute_loss: "Callable[[nn.Module], Tensor]") -> Any:
        from bench.models.acceleration import unfreeze_module, unfreeze_used_weights

        if self.adapt == "scratch":
            return self.build_untrained_network().to(self.device)
        network = copy.deepcopy(self.load_frozen_network())
        if self.adapt == "lora":
            from bench.models.nn.lora import LoraNetwork

            unfreeze_used_weights(network, lambda: compute_loss(network))
            return LoraNetwork(network, self.lora_rank)
        for module in self.get_tunable_modules(network):
            unfreeze_module(module)
        return network

    def fit(self, train: TrainingSet) -> None:
        if self.adapt not in TRAINED_ARMS:
            return
        from bench.models.acceleration import freeze
        from bench.models.nn import trainer
        from bench.models.nn.rate_search import train_at_best_rate

        standardized = [Standardizer.fit(values).transform(values) for values, _ in train]
        train_set, validation_set = (
            TrajectorySet.from_trajectories([row[:, None] for values in split for row in values.T])
            for split in split_validation(standardized)
        )
        horizon = min(self.tuning_horizon, validation_set.max_length // 2)
        context_length = min(self.context_length, validation_set.max_length - horizon)

        def compute_window_loss(network: "nn.Module", windows: "Tensor") -> "Tensor":
            past, future = windows[:, :context_length, 0], windows[:, context_length:, 0]
            return self.compute_loss(network, past, future)

        window_length = context_length + horizon
        sample_batch, validation_batches = trainer.build_window_batches(
            train_set, validation_set, window_length, self.tuning_batch_size, 2, self.device
        )
        network = self._build_trainable_network(
            partial(compute_window_loss, windows=validation_batches[0][:1])
        )
        run_candidate = partial(
            trainer.run_training,
            network,
            partial(compute_window_loss, network),
            sample_batch,
            validation_batches,
            seed=self.seed,
        )
        configs = [
            trainer.TrainingConfig(self.steps, rate, validation_count=4, subspace=self.subspace)
            for rate in self.learning_rates
        ]
        learning_rate = train_at_best_rate(network, run_candidate, configs)
        self.selected_learning_rate = learning_rate if len(configs) > 1 else None
        self.trained_parameters = trainer.count_trained_parameters(network)
        network = network.merge_updates() if self.adapt == "lora" else network
        freeze(network, self.precision)
        self.tuned_network = network


class SeriesEncoder(Encoder):
    """Embeds an epoch as a forecaster's tokens, averaged over time and concatenated over channels.

    Attributes:
        max_samples_per_batch: The limit on batch × channel × time for one forward pass on a CPU.
    """

    max_samples_per_batch: ClassVar[int]

    def prepare(self) -> None:
        fetch_checkpoint_directory(self.get_card())

    @abstractmethod
    def load_frozen_network(self) -> "nn.Module":
        """Return the pretrained network, which is cached and shared between instances."""

    @abstractmethod
    def build_trainable_network(self, pretrained: bool) -> "nn.Module":
        """Return a new network, with pretrained or with random weights."""

    @staticmethod
    @abstractmethod
    def compute_tokens(network: Any, epochs: "Tensor") -> "Tensor":
        """Map `[batch, channel, time]` to `[batch, channel, token, feature]`."""

    def embed(self, epochs: np.ndarray, sensors: Sensors) -> np.ndarray:
        import torch

        from bench.models.nn.parallel import predict_in_batches
        from bench.models.nn.pooling import TokenPooling

        max_size = scale_batch_size(self.max_samples_per_batch, self.device) // epochs[0].size
        module = TokenPooling(self.load_frozen_network(), self.compute_tokens)
        inputs = torch.as_tensor(epochs, dtype=torch.float32, device=self.device)
        return predict_in_batches(module, inputs, max_size).cpu().numpy()

    def module(self, sensors: Sensors, pretrained: bool) -> "nn.Module":
        from bench.models.nn.pooling import TokenPooling

        return TokenPooling(self.build_trainable_network(pretrained), self.compute_tokens)
