"""The metadata that an adapter declares about its model."""

import re
from contextlib import suppress
from typing import Annotated, Literal, Self, get_args

from pydantic import (
    AfterValidator,
    Field,
    HttpUrl,
    NonNegativeInt,
    ValidationError,
    field_validator,
    model_validator,
)

from bench.spec.base import Number, OneOrMany, Spec, build_choice_validator

Band = tuple[Number, Number]
Reference = Literal["recorded", "average"]

_DESCRIPTIVE_FIELDS = ("description", "paper_url", "code_url")
# RFC 3986's characters only, because `HttpUrl` repairs the rest. User info could disguise the host.
_URL_PATTERN = re.compile(
    r"https?://[\w.:\[\]-]+([/?#][\w.~:/?#\[\]@!$&'()*+,;=%-]*)?", re.A | re.I
)


def _validate_url(url: str) -> str:
    """Return `url` unchanged if it is an absolute HTTP(S) URL, which a page may link to."""
    with suppress(ValidationError):
        if _URL_PATTERN.fullmatch(url) and HttpUrl(url):
            return url
    raise ValueError(
        "must be an http:// or https:// URL without credentials, with spaces and non-ASCII "
        f"characters percent-encoded; got {url!r}."
    )


Url = Annotated[str, AfterValidator(_validate_url)]


class ModelCard(Spec):
    """A model's identity and pretraining, and the preprocessing that it requires to decode EEG.

    Only `name` is required to run a model. A ranked submission also needs the fields that `missing`
    lists. Each result records the card, and `bench verify` compares all of its fields but
    `description`, `paper_url` and `code_url`.

    Attributes:
        name: The name in results and leaderboards: 1 to 60 printable characters.
        description: A one-sentence summary.
        paper_url: The HTTP(S) URL of the publication that describes the model.
        code_url: The HTTP(S) URL of the implementation that the adapter runs.
        checkpoint: The location of the pretrained weights, such as a Hugging Face repository.
        revision: The exact version of `checkpoint`, such as a commit hash.
        licence: The licence of the model, such as `MIT`.
        size: The number of pretrained parameters; 0 for a model that was not pretrained.
        pretraining_data: The names of the pretraining datasets; `()` for a model that was not
            pretrained. A result on one of these datasets records a `pretraining_overlap`.
        transductive: Whether a prediction may depend on the other unlabeled test items of its
            subject.
        band: The pass band in Hz, as `(low, high)`. A low edge of 0 disables the high-pass filter,
            and the high edge must not exceed `rate / 2`.
        evoked_band: The pass band in Hz for tasks on evoked responses, if it differs from `band`.
        rate: The sampling rate of the epochs in Hz, from 1 to 20,000.
        reference: The EEG reference: `recorded` keeps the recording's, and `average` subtracts the
            mean over channels.
    """

    name: str = Field(min_length=1, max_length=60, pattern=r"^[^\p{C}]*$")
    description: str = ""
    paper_url: Url | None = None
    code_url: Url | None = None
    checkpoint: str | None = None
    revision: str | None = None
    licence: str | None = None
    size: NonNegativeInt | None = None
    pretraining_data: OneOrMany[str] | None = None
    transductive: bool = False
    band: Band = (1.0, 40.0)
    evoked_band: Band | None = None
    rate: Number = Field(default=128.0, ge=1, le=20_000)
    reference: Annotated[Reference, build_choice_validator("reference", get_args(Reference))] = (
        "recorded"
    )

    @model_validator(mode="after")
    def _validate_bands(self) -> Self:
        for name, band in (("band", self.band), ("evoked_band", self.evoked_band)):
            if band and not 0 <= band[0] < band[1] <= self.rate / 2:
                raise ValueError(
                    f"{name}: must satisfy 0 <= low < high <= rate / 2; got {band[0]:g} to "
                    f"{band[1]:g} Hz at a rate of {self.rate:g} Hz."
                )
        return self

    @field_validator("pretraining_data")
    @classmethod
    def _drop_placeholder_names(cls, names: tuple[str, ...] | None) -> tuple[str, ...] | None:
        return names and tuple(name for name in names if name.casefold() not in ("", "none"))

    def describes_same_model(self, other: Self) -> bool:
        """Return whether the cards are equal except for the description and the links."""
        update = {name: getattr(self, name) for name in _DESCRIPTIVE_FIELDS}
        return self == other.model_copy(update=update)

    def without_pretraining(self) -> Self:
        """Return a copy that describes the same architecture with random initial weights."""
        update = {"checkpoint": None, "revision": None, "pretraining_data": (), "size": 0}
        return self.model_copy(update=update)

    @property
    def missing(self) -> list[str]:
        """The names of the unset fields that a ranked submission requires."""
        required_fields = ["licence", "size", "pretraining_data"]
        if self.checkpoint or self.pretraining_data != ():
            required_fields.insert(0, "revision")
        return [field for field in required_fields if getattr(self, field) is None]
