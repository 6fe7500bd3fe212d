"""A Hugging Face backbone, a projection to tags, and a CRF."""

import copy
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch
from torch import Tensor, nn
from transformers import AutoModel, AutoModelForTokenClassification, PreTrainedConfig, PreTrainedModel
from transformers import initialization as init
from transformers.modeling_outputs import TokenClassifierOutput

from nercrf.core.errors import NercrfError
from nercrf.core.nesting import NestedTagSet
from nercrf.core.stored import require_version
from nercrf.core.tags import IGNORE, Tag, TagSet, has_prefix
from nercrf.core.type_map import TypeMap, renamed_stack
from nercrf.crf import CRF
from nercrf.model import huggingface
from nercrf.model.config import FORMAT_VERSION, CrfConfig, label_names
from nercrf.text.pieces import SHAPES

_LABEL_OPTIONS = ("num_labels", "id2label", "label2id")


class CrfForTokenClassification(PreTrainedModel):
    """Follows Hugging Face's conventions, so it also trains under `Trainer`.

    Labels of -100 are holes in the CRF's mask.
    """

    config: CrfConfig
    _features: Tensor | None
    """What sums a nested head's outputs into tags."""
    config_class = CrfConfig
    base_model_prefix = "backbone"
    supports_gradient_checkpointing = True
    accepts_loss_kwargs = True
    _supports_sdpa = True
    _keep_in_fp32_modules_strict = ["crf"]  # noqa: RUF012

    def __init__(self, config: PreTrainedConfig, backbone: PreTrainedModel | None = None) -> None:
        """`config` is a `CrfConfig`, or a backbone's configuration that names the labels."""
        if not isinstance(config, CrfConfig):
            config = CrfConfig(
                backbone_config=copy.deepcopy(config), id2label=config.id2label, label2id=config.label2id
            )
        # The backbone picks the best attention that it has; a choice made here would be forced on it.
        attention = config.backbone_config._attn_implementation
        super().__init__(config)
        config.backbone_config._attn_implementation = attention
        self.backbone = (
            huggingface.without_pooler(backbone) if backbone else huggingface.build_backbone(config.backbone_config)
        )
        width = self.backbone.get_input_embeddings().embedding_dim
        self.case_embedding = nn.Embedding(len(SHAPES), width) if config.case_embedding else None
        self.dropout = nn.Dropout(config.head_dropout)
        tag_set = config.tag_set
        outputs = tag_set.features.shape[1] if isinstance(tag_set, NestedTagSet) else len(tag_set)
        self.register_buffer("_features", None, persistent=False)
        config.stamp_format()
        self.transform = huggingface.build_head_transform(config.backbone_config) if config.head_transform else None
        self.classifier = nn.Linear(config.backbone_config.hidden_size, outputs)
        self.crf = CRF(len(tag_set))
        self._configure_crf()
        for module in backbone.modules() if backbone else ():
            vars(module)["_is_hf_initialized"] = True  # Or `post_init` would overwrite its pretrained weights.
        self.post_init()  # type: ignore[no-untyped-call]

    def _configure_crf(self) -> None:
        is_crf, tag_set = self.config.head == "crf", self.config.tag_set
        has_scheme = any(map(has_prefix, tag_set.names))
        self.crf.constrain(tag_set.constraints if is_crf and has_scheme and self.config.settings.constrained else None)
        self.crf.requires_grad_(is_crf)
        if isinstance(tag_set, NestedTagSet):
            self._features = torch.tensor(tag_set.features, device=self.crf.transitions.device)

    @torch.no_grad()
    def _init_weights(self, module: nn.Module) -> None:
        if module is self.crf:
            spread = 0.1 if self.config.head == "crf" else 0.0
            for parameter in module.parameters():
                init.uniform_(parameter, -spread, spread)
        elif module is self.case_embedding:
            init.zeros_(module.weight)
        elif module is self.classifier:
            init.normal_(module.weight, std=0.02)
            init.zeros_(module.bias)

    def drop_transform(self) -> None:
        self.transform = None
        self.config.head_transform = False
        self.config.stamp_format()

    @classmethod
    def from_backbone(cls, name: str | Path, labels: Sequence[str], **options: Any) -> "CrfForTokenClassification":
        """Start a model for `labels` from a bare backbone, an NER model or one of ours.

        Tags that the source knows keep their weights, by name. `options` are fields of `CrfConfig`, Hub options
        such as `revision`, `attention_dropout`, `type_map` with new names for the source's types, and `bidirectional`:
        whether a decoder attends to the right. By default it does, unless it was trained for NER without.
        """
        hub = {key: options.pop(key) for key in huggingface.HUB_OPTIONS if key in options}
        type_map = options.pop("type_map", {})
        config, bidirectional = huggingface.load_config(name, **hub), options.pop("bidirectional", "auto")
        if bidirectional == "auto":
            bidirectional = not huggingface.is_token_classifier(config)
        if getattr(config, "is_encoder_decoder", False):
            raise NercrfError("an encoder-decoder cannot be the backbone. Choose an encoder or a decoder.", str(name))
        text_config = getattr(config, "backbone_config", None) or config.get_text_config()
        if (rate := options.pop("attention_dropout", None)) is not None:
            huggingface.set_attention_dropout(text_config, rate)
        source: Any = None
        if isinstance(config, CrfConfig):
            source = cls.from_pretrained(name, config=config, **hub)
            options["case_embedding"] = options.get("case_embedding") or config.case_embedding
            options["head_transform"] = config.head_transform
            options["languages"] = sorted({*options.get("languages", ()), *(config.languages or ())}) or None
        else:
            if bidirectional and huggingface.is_decoder(text_config):
                text_config.is_causal = False  # Only as an attribute does this reach the attention mask.
            if huggingface.is_token_classifier(config):
                source, _ = huggingface.load_weights(
                    AutoModelForTokenClassification.from_pretrained, name, config=config, **hub
                )
                options["head_transform"] = huggingface.has_head_transform(source)
        backbone = (
            source.base_model
            if source
            else huggingface.load_weights(AutoModel.from_pretrained, name, config=config, **hub)[0]
        )
        backbone = getattr(backbone, "language_model", backbone)  # The larger Gemma3 models also read images.
        ids: dict[str, Any] = {
            "id2label": dict(enumerate(labels)),
            "label2id": {label: index for index, label in enumerate(labels)},
        }
        options["attn_implementation"] = backbone.config._attn_implementation  # It is passed down to sub-configs.
        model = cls(CrfConfig(backbone_config=backbone.config, **ids, **options), backbone)
        if source:
            model._inherit_head(source, type_map)
        return model

    @torch.no_grad()
    def _inherit_head(self, source: PreTrainedModel, type_map: TypeMap) -> None:
        if isinstance(source, CrfForTokenClassification) and source.case_embedding is not None:
            self.case_embedding = source.case_embedding
        is_ours = isinstance(source, CrfForTokenClassification)
        if self.transform is not None:
            self.transform = source.get_submodule("transform" if is_ours else huggingface.HEAD_TRANSFORM)
        theirs = source.config.tag_set if is_ours else TagSet.from_names(label_names(source.config))
        known = {stack: index for index, stack in enumerate(theirs.stacks) if renamed_stack(stack, type_map) == stack}
        merged = {}
        for index, stack in enumerate(theirs.stacks):
            new_stack = renamed_stack(stack, type_map)
            if len(new_stack) == len(stack) and known.setdefault(new_stack, index) != index:
                merged[index] = known[new_stack]
        projection = huggingface.projection_of(source)
        bias = projection.weight.new_zeros(len(projection.weight)) if projection.bias is None else projection.bias
        rows = torch.cat([projection.weight, bias[:, None]], 1)
        if isinstance(theirs, NestedTagSet):
            rows = torch.from_numpy(theirs.features) @ rows
        usual = rows.mean(0)
        for index, kept in merged.items():  # What makes either tag stand out makes the merged one do so.
            rows[kept] += rows[index] - usual
        # Going from BIO to BIOES, a single word starts as a beginning does, and an end as an inside.
        nearest = {"S": "B", "E": "I", "B": "I"}
        pairs = [
            (index, known.get(stack, known.get(tuple(Tag(nearest.get(role, ""), label) for role, label in stack))))
            for index, stack in enumerate(self.config.tag_set.stacks)
        ]
        new, old = torch.tensor([pair for pair in pairs if pair[1] is not None], dtype=torch.long).view(-1, 2).T
        head = torch.cat([self.classifier.weight, self.classifier.bias[:, None]], 1)
        if self._features is None:
            head[new] = rows[old]
        else:  # A nested head's outputs are summed into tags, so this is the least change that gives those rows.
            features = self._features[new]
            head += torch.linalg.pinv(features) @ (rows[old] - features @ head)
        self.classifier.weight.copy_(head[:, :-1])
        self.classifier.bias.copy_(head[:, -1])
        if isinstance(source, CrfForTokenClassification) and self.config.head == "crf":
            self.crf.start_transitions[new] = source.crf.start_transitions[old]
            self.crf.end_transitions[new] = source.crf.end_transitions[old]
            self.crf.transitions[new[:, None], new] = source.crf.transitions[old[:, None], old]
        elif not is_ours and len(new):  # A plain classifier is a CRF whose transitions are zero.
            for parameter in self.crf.parameters():
                parameter.zero_()

    @classmethod
    def from_pretrained(cls, pretrained_model_name_or_path: Any, **options: Any) -> Any:  # type: ignore[override]
        """Load one of our checkpoints whole.

        Any other model goes to `from_backbone`, with `id2label` or `num_labels`.
        """
        name = pretrained_model_name_or_path
        hub = {key: options[key] for key in huggingface.HUB_OPTIONS if key in options}
        stored = huggingface.load_config(name, **hub)
        if not isinstance(stored, CrfConfig):
            labelled = copy.copy(options.pop("config", None) or stored)
            labelled.update({key: options.pop(key) for key in _LABEL_OPTIONS if key in options})
            dtype = options.pop("dtype", torch.float32)
            return cls.from_backbone(name, label_names(labelled), **options).to(dtype).eval()
        require_version(stored.format_version, FORMAT_VERSION, "the checkpoint", name)
        wants_report = options.pop("output_loading_info", False)
        model, report = huggingface.load_weights(super().from_pretrained, name, **options)
        model._configure_crf()  # The model was built on the meta device, which leaves the constraints unset.
        return (model, report) if wants_report else model

    def forward(
        self,
        input_ids: Tensor,
        attention_mask: Tensor | None = None,
        labels: Tensor | None = None,
        token_type_ids: Tensor | None = None,
        shape_ids: Tensor | None = None,
        num_items_in_batch: Tensor | int | None = None,
        return_dict: bool | None = None,
        **backbone_options: Any,
    ) -> TokenClassifierOutput | tuple[Tensor, ...]:
        """The emissions as `logits`, in float32; with `labels`, also the CRF's loss per labelled position.

        Args:
            input_ids, attention_mask, labels, token_type_ids: Shape: (batch, length).
            shape_ids: The casing of each piece's word, for the case embedding. Shape: (batch, length).
            num_items_in_batch: What to divide the summed loss by, when a step spans several batches.
        """
        if token_type_ids is not None:
            backbone_options["token_type_ids"] = token_type_ids
        if hasattr(self.backbone.config, "use_cache"):
            backbone_options["use_cache"] = False
        if self.case_embedding is None:
            backbone_options["input_ids"] = input_ids
        elif shape_ids is None:
            raise ValueError("this model has a case embedding and needs shape_ids; nercrf.Tagger supplies them")
        else:
            embeddings = self.backbone.get_input_embeddings()(input_ids)
            backbone_options["inputs_embeds"] = embeddings + self.case_embedding(shape_ids).to(embeddings.dtype)
        encoded = self.backbone(attention_mask=attention_mask, **backbone_options)
        states = encoded.last_hidden_state if self.transform is None else self.transform(encoded.last_hidden_state)
        with torch.autocast(input_ids.device.type, enabled=False):
            weight, bias = self.classifier.weight.float(), self.classifier.bias.float()
            if self._features is not None:
                features = self._features.float()
                weight, bias = features @ weight, features @ bias
            emissions = nn.functional.linear(self.dropout(states.float()), weight, bias)
        loss = None
        if labels is not None:
            mask = labels != IGNORE if attention_mask is None else (labels != IGNORE) & attention_mask.bool()
            if num_items_in_batch is None:
                loss = self.crf(emissions, labels, mask, reduction="token_mean")
            else:
                loss = self.crf(emissions, labels, mask, reduction="sum") / torch.as_tensor(num_items_in_batch).clamp(
                    min=1
                )
        output = TokenClassifierOutput(
            loss=loss, logits=emissions, hidden_states=encoded.hidden_states, attentions=encoded.attentions
        )
        return output.to_tuple() if return_dict is False else output


AutoModelForTokenClassification.register(CrfConfig, CrfForTokenClassification, exist_ok=True)
