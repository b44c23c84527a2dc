"""Imports an adapter, validates its options, and instantiates it."""

import hashlib
import importlib
import inspect
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from types import ModuleType
from typing import Any, get_args

from pydantic import PositiveInt, TypeAdapter

from bench.errors import InputError
from bench.models.arms import ARMS, TRAINED_ARMS
from bench.models.base.encoder_arms import RandomEncoder, TrainableEncoder
from bench.models.devices import check_int8_support, detect_best_device, parse_device
from bench.models.discovery import BUILT_IN_PACKAGE, find_role_class, locate_adapter_file
from bench.models.linear_probe import DEFAULT_PROBE, PROBES
from bench.models.requirements import (
    PinnedAdapter,
    Requirements,
    is_adapter_environment,
    parse_inline_metadata,
)
from bench.models.roles import ROLES, Adapter, Encoder, Precision
from bench.models.sklearn_adapter import wrap_estimator
from bench.models.transforms.wrappers.factory import apply_commitment
from bench.models.user_modules import PickledClass, describe_error, import_file, load_pickled_class
from bench.spec.model_card import ModelCard
from bench.spec.transforms import Commitment, MapsArgument
from bench.utils.text import format_suggestion, match_choice, normalize_name

_ENCODER_TRAINING_OPTIONS = ("adapt", "passes", "rate", "lora_rank")
"""Options that every encoder has. They configure the harness's training, not the constructor."""

ModelArgument = str | Path | type[Adapter]
"""A built-in model's name, the path of an adapter file, or an adapter class."""


def _accepts_option(adapter_class: type[Adapter], option: str) -> bool:
    parameters = inspect.signature(adapter_class).parameters
    if option in _ENCODER_TRAINING_OPTIONS and issubclass(adapter_class, Encoder):
        return option in parameters  # **kwargs would absorb it, and nothing would be trained
    return option in parameters or any(p.kind is p.VAR_KEYWORD for p in parameters.values())


def migrate_adapter_id(adapter_id: str, built_in_name: str | None) -> str:
    """Return a stored `adapter_id` in the current format, given the model's name if it is built in.

    The first release recorded the SHA-256 of a built-in model's file, for its version 1.
    """
    is_hash = re.fullmatch("[0-9a-f]{64}", adapter_id)
    return f"{built_in_name}@1" if built_in_name and is_hash else adapter_id


@dataclass(frozen=True)
class ModelConfig:
    """A picklable specification of a model. Creating one executes none of the adapter's code.

    Attributes:
        path: The absolute path of the adapter file. For a class, `<NAME>` in the working
            directory, which is no file.
        source: The file's content. It is read once, so an edit during a run cannot mix versions.
        built_in: Whether the file is one of `bench.adapters`.
        options: The `--set` options.
        device: A torch device, or `auto` until `resolve_device` is called.
        precision: The precision of inference.
        role: A key of `ROLES`. If empty, the first role that the file defines.
        commitment: The feature maps and label maps that wrap the model.
        pickled_class: The adapter, if it was passed as a class. `source` is then its digest.
        requirements: The file's inline metadata. With them, it runs in an environment of its own.
    """

    path: Path
    source: bytes = field(repr=False)
    built_in: bool
    options: Mapping[str, Any] = field(default_factory=dict)
    device: str = "cpu"
    precision: Precision = "fp32"
    role: str = ""
    commitment: Commitment = field(default_factory=Commitment)
    pickled_class: PickledClass | None = None
    requirements: Requirements | None = None

    @classmethod
    def find(
        cls,
        model: ModelArgument | PinnedAdapter,
        options: Mapping[str, Any] | None = None,
        device: str = "cpu",
        precision: str = "fp32",
    ) -> "ModelConfig":
        """Read the adapter file of a built-in name or of a path, or pickle an adapter class.

        Raises:
            InputError: If `model` does not exist, or its inline metadata, `device` or `precision`
                is invalid.
        """
        if isinstance(model, PinnedAdapter):
            config = cls.find(model.path, options, device, precision)
            pinned = config.requirements and replace(
                config.requirements, pins=model.pins, python_version=model.python_version
            )
            return replace(config, requirements=pinned)
        valid_precision: Any = match_choice("precision", precision, get_args(Precision))
        settings = dict(options or {}), parse_device(device), valid_precision
        if isinstance(model, type) and issubclass(model, tuple(ROLES.values())):
            from bench.models.class_pickling import pickle_class  # a worker may lack cloudpickle

            pickled_class, path = pickle_class(model), Path.cwd() / f"<{model.__name__}>"
            source = pickled_class.digest.encode()
            return cls(path, source, False, *settings, pickled_class=pickled_class)
        path, built_in = locate_adapter_file(model)
        source = path.read_bytes()
        requirements = None if built_in else parse_inline_metadata(source, path)
        return cls(path, source, built_in, *settings, requirements=requirements)

    @property
    def built_in_name(self) -> str | None:
        """The name that selects a built-in model, or None for a user's file."""
        return normalize_name(self.path.stem) if self.built_in else None

    @property
    def label(self) -> str:
        """The adapter's path or class name, for error messages."""
        return self.path.name if self.pickled_class else str(self.path)

    @property
    def imports_torch(self) -> bool:
        """Whether the adapter's own code imports torch, possibly inside a function."""
        if self.pickled_class:
            return bool(re.search(rb"\x8c(\x05torch|.torch\.)", self.pickled_class.content, re.S))
        return bool(re.search(rb"(import|from) torch", self.source))

    @property
    def has_user_code(self) -> bool:
        """Whether the adapter, or one of its maps, is a user's file."""
        return not self.built_in or bool(self.commitment.files)

    def resolve_device(self) -> "ModelConfig":
        """Return a copy in which the device `auto` is replaced by this machine's best device."""
        return replace(self, device=detect_best_device()) if self.device == "auto" else self

    def hash_source(self, revision: str | None = None) -> str:
        """Return the SHA-256 of the adapter file and the checkpoint `revision`, for cache keys."""
        return hashlib.sha256(self.source + (revision or "").encode()).hexdigest()

    def get_adapter_id(self, revision: str | None = None) -> str:
        """Return the identifier of the model's behavior that results record as their provenance.

        It must not be a cache key: it stays the same when the code of a built-in model is edited.

        Args:
            revision: The checkpoint revision, for a built-in model whose card does not pin one.

        Returns:
            `NAME@VERSION` or `NAME@VERSION+REVISION` for a built-in model, and otherwise the
            SHA-256 of the adapter file.
        """
        if not self.built_in:
            return self.hash_source()
        suffix = f"+{revision}" if revision else ""
        return f"{self.built_in_name}@{self._import_module().VERSION}{suffix}"

    def is_current_version(self, adapter_id: str) -> bool:
        """Return whether a stored `adapter_id` is of this version, at any checkpoint revision."""
        adapter_id = migrate_adapter_id(adapter_id, self.built_in_name)
        return adapter_id.partition("+")[0] == self.get_adapter_id()

    @contextmanager
    def _report_import_errors(self) -> Iterator[None]:
        try:
            yield
        except (Exception, SystemExit) as error:
            raise InputError(f"{self.label}: {describe_error(error, self.path.parent)}") from error

    def _import_module(self) -> ModuleType:
        if self.requirements and not is_adapter_environment():
            raise InputError(
                f"{self.path} declares its own requirements, so it cannot be loaded into this "
                "process. Use bench.run or bench.check, which run it in its own environment."
            )
        with self._report_import_errors():
            if self.built_in:
                return importlib.import_module(f"{BUILT_IN_PACKAGE}.{self.path.stem}")
            return import_file(self.path, self.source)

    def _find_adapter_classes(self) -> dict[str, type[Adapter]]:
        if self.pickled_class:
            with self._report_import_errors():
                loaded = load_pickled_class(self.pickled_class, self.path.parent)
            return {role: loaded for role, base in ROLES.items() if issubclass(loaded, base)}
        module = self._import_module()
        classes = {
            role: adapter_class
            for role in ROLES
            if (adapter_class := find_role_class(role, module, self.path))
        }
        return classes or wrap_estimator(module, self.path)

    def load_adapter_classes(self) -> dict[str, type[Adapter]]:
        """Execute the adapter file, and return its class for each role that it defines.

        Raises:
            InputError: If the file fails, defines no valid adapter, or lacks one of `options`.
        """
        classes = self._find_adapter_classes()
        if not classes:
            raise InputError(
                f"{self.path}: define one subclass of bench.Forecaster, Decoder, Encoder, "
                "Estimator, Regressor or Annotator, or a scikit-learn classifier named "
                "'pipeline'; found none."
            )
        for adapter_class in classes.values():
            name = adapter_class.__name__
            if missing := ", ".join(sorted(getattr(adapter_class, "__abstractmethods__", ()))):
                raise InputError(f"{self.label}: {name} must implement the method {missing}.")
            if not isinstance(getattr(adapter_class, "card", None), ModelCard):
                raise InputError(f'{self.label}: {name} must define card = ModelCard(name="...").')
        names = {adapter_class.card.name for adapter_class in classes.values()}
        if len(names) > 1:
            raise InputError(f"{self.path}: its classes must share a card; found {sorted(names)}.")
        self._validate_option_names(names.pop(), classes)
        return classes

    def _validate_option_names(self, model_name: str, classes: dict[str, type[Adapter]]) -> None:
        valid_names = [name for c in classes.values() for name in inspect.signature(c).parameters]
        if "encoder" in classes:
            valid_names += [*_ENCODER_TRAINING_OPTIONS, "probe"]
        if "encoder" in classes or any(c.trains_network for c in classes.values()):
            valid_names.append("subspace")
        for option in self.options:
            is_accepted = any(_accepts_option(c, option) for c in classes.values())
            if option not in valid_names and not is_accepted:
                hint = format_suggestion(option, valid_names)
                raise InputError(f"{model_name} has no option '{option}'. {hint}")

    def load_adapter_class(self) -> type[Adapter]:
        """Return the class for `role`.

        Raises:
            InputError: As `load_adapter_classes`, or if the role or a required option is missing.
        """
        classes = self.load_adapter_classes()
        adapter_class = classes[match_choice("role", self.role or next(iter(classes)), classes)]
        try:
            inspect.signature(adapter_class).bind(**self.get_constructor_keywords(adapter_class))
        except TypeError as error:
            raise InputError(f"{adapter_class.card.name}: {error}. Pass it with --set.") from None
        return adapter_class

    @property
    def _has_probe_option(self) -> bool:
        return self.role == "encoder" and "probe" in self.options

    @property
    def probe(self) -> str:
        """The name of the classifier that is fitted to a frozen encoder's embeddings."""
        return match_choice("probe", str(self.options.get("probe", DEFAULT_PROBE)), PROBES)

    @property
    def adapter_options(self) -> dict[str, Any]:
        """The options without an encoder's `probe`, which does not affect its embeddings."""
        excluded = "probe" if self._has_probe_option else None
        return {key: value for key, value in self.options.items() if key != excluded}

    @property
    def arm(self) -> str:
        """The value of `adapt`, if it is one of `ARMS` and the model has arms, and else `none`."""
        arm = normalize_name(str(self.options.get("adapt")))
        if arm == "none" or arm not in ARMS:
            return "none"
        classes = self.load_adapter_classes().values()
        return arm if any(c.can_start_from_scratch() for c in classes) else "none"

    def get_scratch_options(self, adapter_class: type[Adapter]) -> dict[str, Any]:
        """Return the options that train this model from scratch, at a rate selected for that."""
        keywords = self.get_constructor_keywords(adapter_class) if self.role == "encoder" else {}
        excluded = {"rate", "lora_rank"} - keywords.keys()
        options = {key: value for key, value in self.adapter_options.items() if key not in excluded}
        return options | {"adapt": "scratch"}

    def get_constructor_keywords(self, adapter_class: type[Adapter]) -> dict[str, Any]:
        """Return the options that the constructor of `adapter_class` accepts."""
        options = self.adapter_options.items()
        return {key: value for key, value in options if _accepts_option(adapter_class, key)}

    def build(self, seed: int) -> Adapter:
        """Return a new, unfitted instance, wrapped in the commitment's maps if there are any."""
        model = self._build_unwrapped(seed)
        if self.precision == "int8":
            check_int8_support(model, self.device)
        if not self.commitment:
            return model
        requires_fit = type(model).requires_fit(self.get_constructor_keywords(type(model)))
        probe = self.probe if isinstance(model, Encoder) else ""
        return apply_commitment(model, self.commitment, requires_fit, probe)

    def _build_unwrapped(self, seed: int) -> Adapter:
        adapter_class = self.load_adapter_class()
        keywords = self.get_constructor_keywords(adapter_class)
        settings: dict[str, Any] = {
            "seed": seed,
            "device": self.device,
            "precision": self.precision,
        }
        if "subspace" in self.options and "subspace" not in keywords:
            subspace = self.options["subspace"]
            settings["subspace"] = TypeAdapter(PositiveInt).validate_python(subspace)
        # The settings are assigned before __init__, so that the constructor can read them.
        model = adapter_class.__new__(adapter_class)
        vars(model).update(settings)
        model.__init__(**keywords)  # type: ignore[misc]
        vars(model).update({key: value for key, value in settings.items() if key not in keywords})
        if isinstance(model, Encoder) and self.role in ("", "encoder"):
            return self._apply_adaptation(model, keywords, settings)
        return model

    def _apply_adaptation(
        self, encoder: Encoder, keywords: dict[str, Any], settings: dict[str, Any]
    ) -> Adapter:
        """Return the arm of `encoder` that the option `adapt` selects."""
        names = {"adapt", *(name for name in _ENCODER_TRAINING_OPTIONS if name not in keywords)}
        training_options = {name: value for name, value in self.options.items() if name in names}
        adapt = match_choice("adapt", str(training_options.pop("adapt", "none")), ARMS)
        if adapt != "none" and not encoder.can_start_from_scratch():
            raise InputError(
                f"adapt={adapt} requires the method module(), "
                f"which {encoder.card.name} does not implement"
            )
        if "lora_rank" in training_options and adapt != "lora":
            raise InputError(f"'lora_rank' requires adapt=lora; got adapt={adapt}")
        model: Adapter
        if adapt in TRAINED_ARMS:
            if self._has_probe_option:
                raise InputError(f"'probe' requires a frozen encoder; got adapt={adapt}")
            model = TrainableEncoder(encoder, adapt, **training_options)  # type: ignore[arg-type]
        elif unused := training_options.keys() | (settings.keys() & {"subspace"}):
            raise InputError(
                f"'{min(unused)}' requires adapt=finetune, lora or scratch; got adapt={adapt}"
            )
        elif adapt == "none":
            return encoder
        else:
            model = RandomEncoder(encoder)
        vars(model).update(settings)
        return model


def load_model(
    name: ModelArgument,
    /,
    *,
    role: str = "",
    features: MapsArgument = None,
    label_map: MapsArgument = None,
    seed: int = 0,
    device: str = "cpu",
    precision: str = "fp32",
    **options: Any,
) -> Any:
    """Instantiate a model in the calling process, to use it outside a run.

    Args:
        name: The name of a built-in model, the path of an adapter's .py file, or an adapter class.
        role: `forecaster`, `decoder`, `encoder`, `regressor`, `annotator` or `estimator`. By
            default, the first of these that the model has.
        features: The feature maps to wrap the model in, as for `--features`.
        label_map: The label maps to wrap the model in, as for `--label-map`.
        seed: The seed for the model's random draws.
        device: `cpu`, `cuda`, `cuda:N`, `mps`, or `auto` for the best available device.
        precision: `fp32`, `bf16`, or `int8` for a model that supports it.
        **options: The keyword arguments of the adapter's constructor, as for `--set`.

    Returns:
        An unfitted instance of the role's class. An encoder with `adapt=lora`, `finetune` or
        `scratch` is returned as a `Decoder`.

    Raises:
        InputError: If the model, role, map, device, precision or an option's name is unknown, or
            if the adapter file is invalid or has inline script metadata.
        ValueError: If the constructor of a built-in model rejects an option's value.

    Examples:
        >>> model = load_model("parrot", motif=5)
        >>> model.card.name
        'parrot'
    """
    commitment = Commitment.parse(features, label_map)
    if commitment.needs_equations:
        raise InputError(
            "outside a run, the symmetry map requires the channels that change sign, "
            "such as symmetry:on=x/y."
        )
    config = ModelConfig.find(name, options, device, precision).resolve_device()
    return replace(config, role=role, commitment=commitment).build(seed)
