"""What config.json holds."""

from typing import Any, ClassVar

from transformers import CONFIG_MAPPING, AutoConfig, PreTrainedConfig

from nercrf.core.errors import NercrfError
from nercrf.core.nesting import NestedTagSet, stored_tag_set
from nercrf.core.settings import TaggingSettings
from nercrf.core.tags import TagSet

FORMAT_VERSION = 4
"""The newest. A model is stored in the oldest that can hold it, so that more releases read it."""


class CrfConfig(PreTrainedConfig):
    """
    Attributes:
        backbone_config: The configuration of any Hugging Face text model.
        head: `crf`, or `softmax`: the same chain with no transitions and no constraints in the loss.
        case_embedding: Add a learned vector for each word's casing to the input embeddings.
        head_transform: Pass the backbone's output through the layers that its family's NER models have there.
        head_dropout: Dropout between the backbone and the projection to tags.
        tagging: The fields of `TaggingSettings`.
        vocabulary: A digest of the tokenizer that the model was trained with.
        languages: Those of the text that it was trained on, as ISO 639-1 codes.
        reads_any_case: It has also learnt from text in small letters and in capitals.
    """

    model_type: ClassVar[str] = "nercrf"
    has_no_defaults_at_init: ClassVar[bool] = True
    sub_configs: ClassVar[dict[str, Any]] = {"backbone_config": AutoConfig}

    backbone_config: Any = None
    format_version: int = 1
    head: str = "crf"
    case_embedding: bool = False
    head_transform: bool = False
    head_dropout: float = 0.1
    tagging: dict[str, Any] | None = None
    vocabulary: str | None = None
    languages: list[str] | None = None
    reads_any_case: bool = False

    def __post_init__(self, **options: Any) -> None:
        if isinstance(self.backbone_config, dict):
            self.backbone_config = CONFIG_MAPPING[self.backbone_config["model_type"]](**self.backbone_config)
        super().__post_init__(**options)  # type: ignore[no-untyped-call]

    @property
    def settings(self) -> TaggingSettings:
        return TaggingSettings(**(self.tagging or {}))

    @property
    def tag_set(self) -> TagSet:
        return stored_tag_set(label_names(self), self.settings.scheme)

    def stamp_format(self) -> None:
        if self.settings.thresholds:
            self.format_version = 4
        elif self.head_transform:
            self.format_version = 3
        elif isinstance(self.tag_set, NestedTagSet):
            self.format_version = 2
        else:
            self.format_version = 1


def label_names(config: PreTrainedConfig) -> list[str]:
    names: dict[Any, str] = config.id2label or {}
    if missing := set(range(len(names))) - set(names):
        raise NercrfError(
            f"id2label in config.json has no name for the label {min(missing)}.", str(config.name_or_path)
        )
    return [names[index] for index in range(len(names))]


AutoConfig.register(CrfConfig.model_type, CrfConfig, exist_ok=True)
