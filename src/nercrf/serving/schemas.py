"""The requests and replies of the HTTP API."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, model_validator

from nercrf.decoding.decoder import DecodeOptions
from nercrf.integrations.hub_format import HubParameters
from nercrf.redaction.redactor import DEFAULT_MIN_SCORE, Style

Texts = Annotated[list[str], Field(max_length=10_000)]
Probability = Annotated[float, Field(ge=0, le=1)]


class _TextRequest(BaseModel):
    model_config = ConfigDict(extra="forbid", json_schema_extra={"examples": [{"text": "Ada flew to Oslo."}]})

    text: str | Texts | None = Field(None, description="A text, or a list of them.")
    texts: Texts | None = Field(None, description="A list of texts, in place of text.")

    @model_validator(mode="after")
    def _has_one_input(self) -> Self:
        if (self.text is None) == (self.texts is None):
            raise ValueError("give either `text` or `texts`")
        return self

    @property
    def given(self) -> str | list[str]:
        return self.texts or [] if self.text is None else self.text


class RedactRequest(_TextRequest):
    """Give `text` (a string, or a list of them) or `texts`. A list is answered with a list."""

    types: list[str] | None = Field(None, description="What to remove; by default, every type.")
    min_score: float = Field(DEFAULT_MIN_SCORE, description="Remove a word at this probability of being in one.")
    style: Style = Field("numbered", description="label, numbered, mask or fake.")
    allow: Texts = Field([], description="Phrases that stay, though not a longer name that holds one.")
    any_language: bool = Field(False, description="Go on in a language that the model does not know.")


class PredictRequest(_TextRequest):
    """Give `text` (a string, or a list of them) or `texts`. A list is answered with a list."""

    min_score: Probability | dict[str, Probability] = Field(
        0.0, description="Leave out entities of a lower probability. Or each type's threshold, as an object."
    )
    # Narrower than the library's bounds, because here one caller's reply is built at the others' expense.
    candidates: Annotated[float, Field(ge=1e-3, le=1)] | None = Field(
        None, description="Also list other spans of this probability, from 0.001."
    )
    n_best: Annotated[int, Field(ge=1, le=20)] | None = Field(
        None, description="Also list this many whole readings, up to 20."
    )

    @property
    def options(self) -> DecodeOptions:
        return DecodeOptions(min_score=self.min_score, candidates=self.candidates, n_best=self.n_best)


class Entity(BaseModel):
    """Offsets count code points, end exclusive. `score` is the probability of exactly this span and type."""

    start: int
    end: int
    text: str
    label: str
    score: float | None = Field(description="Null from a language model, which gives no probability.")
    from_pattern: bool = Field(False, description="Present, and true, if a pattern gave the entity.")
    id: str = Field("", description="Present if that pattern has an id.")


class Reading(BaseModel):
    probability: float
    entities: list[Entity]


class Prediction(BaseModel):
    text: str
    entities: list[Entity] | None = Field(description="Null if a language model has left the text unlabelled.")
    candidates: list[Entity] | None = None
    readings: list[Reading] | None = None


class Redaction(BaseModel):
    """Offsets count in the text that was sent. `score` is the probability of the name's surest word."""

    start: int
    end: int
    label: str
    score: float
    from_pattern: bool = Field(False, description="Present, and true, if a pattern gave the name.")


class RedactedText(BaseModel):
    text: str
    redactions: list[Redaction]


class HubRequest(BaseModel):
    """Hugging Face's token-classification request."""

    model_config = ConfigDict(json_schema_extra={"examples": [{"inputs": "Ada flew to Oslo."}]})

    inputs: str | Texts = Field(description="A text, or a list of them.")
    parameters: HubParameters | None = Field(None, description="aggregation_strategy and ignore_labels.")
