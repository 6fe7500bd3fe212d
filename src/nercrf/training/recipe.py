"""The keys of a recipe. docs/training.md explains each."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Annotated, Literal

from pydantic import AfterValidator, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from nercrf.core.settings import Context, Precision, WordRule
from nercrf.core.type_map import parse_pairs
from nercrf.evaluation.scores import RATES
from nercrf.files.options import ReadOptions
from nercrf.trainer.settings import Schedule

RECIPE_VERSION = 1
GRAPH = "graph"
Auto = Literal["auto"]
_USUAL_LIKENESS, _USUAL_TEACHER_WEIGHT = 0.5, 0.7
Share = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(ge=0)]
Count = Annotated[int, Field(ge=1)]


class Section(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class TrainingFile(Section):
    path: str
    types: list[str] | None = None
    mentions: Literal["all", "some"] | None = None


def _as_list(value: object) -> object:
    return [] if value is None else value if isinstance(value, list) else [value]


def _as_pairs(value: object) -> list[str]:
    """Stored as a list, since a type's name may hold a dot, which in a key would start a section."""
    if isinstance(value, Mapping):
        value = [f"{old}={new}" for old, new in value.items()]
    pairs = parse_pairs(map(str, value if isinstance(value, list) else [] if value is None else [value]))
    return [f"{old}={new}" for old, new in pairs.items()]


def _as_file(value: object) -> object:
    return {"path": value} if isinstance(value, str) else value


def _as_figure(name: str) -> str:
    owner, dot, rate = name.rpartition(".")
    if rate.lower() not in RATES:
        raise ValueError("it is f1, precision or recall; or one of those for `macro` or a type, as in ORG.recall")
    return f"{owner}{dot}{rate.lower()}"


class DataSection(Section):
    source: str | None = None
    train: Annotated[list[Annotated[TrainingFile, BeforeValidator(_as_file)]], BeforeValidator(_as_list)] = []
    validation: str | None = None
    test: str | None = None
    unlabelled: Annotated[list[str], BeforeValidator(_as_list)] = []
    patterns: Annotated[list[str], BeforeValidator(_as_list)] = []
    weak: Annotated[list[str], BeforeValidator(_as_list)] = []
    map: Annotated[list[str], BeforeValidator(_as_pairs)] = []
    holdout: Annotated[float, Field(gt=0, lt=1)] = 0.1
    holdout_by: Literal["text", "seed"] = "text"
    recased_share: Share = 0.0
    task: Literal["entities", "segmentation"] = "entities"
    word_rule: Literal["auto"] | WordRule = "auto"
    read: ReadOptions = ReadOptions()

    @property
    def type_map(self) -> dict[str, str]:
        return parse_pairs(self.map)

    @property
    def learnt_paths(self) -> list[str]:
        """All but the test's."""
        labelled = (self.source, *(file.path for file in self.train), self.validation)
        return [path for path in (*labelled, *self.unlabelled, *self.patterns, *self.weak) if path]


class PartialSection(Section):
    types: Literal["all", "per-file", "new"] = "all"
    mentions: Literal["all", "some"] = "all"
    entity_ratio: Auto | Annotated[float, Field(gt=0, lt=1)] = "auto"
    likeness: Auto | Annotated[float, Field(ge=0, le=2)] = "auto"


class DistilSection(Section):
    teacher: str | None = None
    weight: Auto | Share = "auto"
    swapped_copies: Annotated[int, Field(ge=0, le=100)] = 0
    invented_people: bool = False
    cache: str | None = None
    score_teacher: bool = False


class WeakSection(Section):
    epochs: Count | None = None
    recall: Annotated[float, Field(gt=0, le=1)] = 0.7


class LoraSection(Section):
    rank: Annotated[int, Field(ge=0)] = 0
    alpha: Annotated[float, Field(gt=0)] = 32.0
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.0
    targets: list[str] | None = None


class ModelSection(Section):
    backbone: str = "distilbert/distilroberta-base"
    head: Literal["crf", "softmax"] = "crf"
    scheme: Literal["auto", "bio", "iob2", "bioes", "bilou", "bmes"] = "auto"
    keep_types: bool = True
    constrained: bool = True
    nested: Auto | bool = False
    case_embedding: Literal["auto"] | bool = "auto"
    layers: Count | None = None
    frozen_layers: Annotated[int, Field(ge=0)] = 0
    freeze_embeddings: bool = False
    shared_head: bool = False
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.1
    attention_dropout: Annotated[float, Field(ge=0, lt=1)] | None = None
    bidirectional: Auto | bool = "auto"
    lora: LoraSection = LoraSection()


class WindowSection(Section):
    size: Annotated[int, Field(ge=8)] = 128
    overlap: Annotated[int, Field(ge=0)] = 32
    context: Context = "document"
    single_sentence_share: Share = 0.1


class TrainingSection(Section):
    epochs: Count = 3
    min_steps: Annotated[int, Field(ge=0)] = 0
    max_steps: Count | None = None
    second_round: Annotated[float, Field(ge=0, le=100)] = 0.0
    batch_pieces: Count = 640
    gpu_batch_pieces: Count | None = None
    accumulation: Count = 1
    pack: Auto | bool = "auto"
    backbone_rate: Rate = 5e-5
    head_rate: Rate = 1e-3
    crf_rate: Rate = 2e-2
    layer_decay: Annotated[float, Field(gt=0, le=1)] = 1.0
    weight_decay: Rate = 0.0
    blend: Annotated[float, Field(ge=0, lt=1)] = 0.0
    schedule: Schedule = "linear"
    warmup: Share = 0.1
    clip: Annotated[float, Field(gt=0)] | None = 1.0
    keep_by: Annotated[str, AfterValidator(_as_figure)] = "f1"
    patience: Count | None = 3
    save_every: Count | None = 500
    precision: Precision = "auto"
    device: Literal["auto", "cpu", "cuda"] = "auto"
    backward_variance: Share = 0.0
    gradient_checkpointing: bool = False
    compile: bool | str = False
    tracker: str | None = None

    def pieces_on(self, device_type: str) -> int:
        return self.batch_pieces if device_type == "cpu" else self.gpu_batch_pieces or self.batch_pieces


class Recipe(Section):
    version: Annotated[int, Field(ge=1, le=RECIPE_VERSION)] = RECIPE_VERSION
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 1
    adapt: bool = False
    data: DataSection = DataSection()
    partial: PartialSection = PartialSection()
    distil: DistilSection = DistilSection()
    model: ModelSection = ModelSection()
    windows: WindowSection = WindowSection()
    training: TrainingSection = TrainingSection()
    weak: WeakSection = WeakSection()

    @model_validator(mode="after")
    def _keys_suit_each_other(self) -> "Recipe":
        if self.data.task == "segmentation" and (
            self.partial.types != "all" or self.says_some_mentions or self.likeness
        ):
            raise ValueError("segmentation labels every character, so the `partial` keys do not apply")
        if self.model.nested is True and not self.may_nest:
            raise ValueError("model.nested needs the constrained CRF head with BIO tags")
        if self.training.compile == GRAPH and self.training.pack is False:
            raise ValueError("training.compile=graph replays steps of one shape, so training.pack cannot be false")
        return self

    @property
    def may_nest(self) -> bool:
        model = self.model
        return (
            model.head == "crf"
            and model.constrained
            and model.scheme in ("auto", "bio", "iob2")
            and self.data.task == "entities"
        )

    @property
    def reading(self) -> ReadOptions:
        return replace(self.data.read, layers=self.data.read.layers or self.model.nested is True)

    @property
    def says_some_mentions(self) -> bool:
        return "some" in (self.partial.mentions, *(file.mentions for file in self.data.train))

    @property
    def likeness(self) -> float:
        stated = self.partial.likeness
        return _USUAL_LIKENESS * bool(self.data.patterns) if stated == "auto" else stated

    @property
    def teacher_weight(self) -> float:
        stated = self.distil.weight
        return _USUAL_TEACHER_WEIGHT * bool(self.distil.teacher) if stated == "auto" else stated
