"""What a run keeps of the trained tagger that it starts from."""

from collections.abc import Iterable
from dataclasses import dataclass, replace

from nercrf.core.document import Document
from nercrf.core.errors import notices
from nercrf.core.type_map import renamed_types
from nercrf.tagging.model_folder import stored_config, stored_tags
from nercrf.training.recipe import Recipe


@dataclass(frozen=True)
class OldModel:
    """One that knows some of the data's types, so that the run trains it on, and does not begin anew.

    Attributes:
        kept_types: Its other types. The data says nothing of them, so the model itself labels them there.
        data_types: Those that the data does speak for.
        new_types: Those of them that the model does not know.
    """

    kept_types: frozenset[str]
    data_types: frozenset[str]
    new_types: frozenset[str]

    def leaving_open(self, documents: Iterable[Document]) -> list[Document]:
        """Silent on the kept types, except for those that these documents do mark."""
        documents = list(documents)
        marked = {span.label for document in documents for span in document.entities}
        if self.kept_types <= marked:
            return documents
        spoken = self.data_types | marked
        return [replace(document, coverage=document.coverage.limited_to(spoken)) for document in documents]


def types_of_backbone(recipe: Recipe) -> tuple[str, ...]:
    """Before any renaming. There are none unless it is a tagger."""
    architectures = stored_config(recipe.model.backbone).get("architectures") or ()
    is_tagger = any(name.endswith("ForTokenClassification") for name in architectures)
    return stored_tags(recipe.model.backbone).types if is_tagger else ()


def old_model(recipe: Recipe, data_types: frozenset[str]) -> OldModel | None:
    known = renamed_types(types_of_backbone(recipe), recipe.data.type_map)
    if not (recipe.model.keep_types and known & data_types):
        if known and data_types and known.isdisjoint(data_types) and recipe.partial.types != "new":
            notices.warning(
                "The data has none of the types of %s (%s), so the new model will not have them. "
                "--map renames them, and the recipe add-types keeps them.",
                recipe.model.backbone, ", ".join(sorted(known)),
            )  # fmt: skip
        return None
    if kept := known - data_types:
        notices.warning(
            "The data has no %s, so the model keeps that from %s, which labels it in your text. To drop it: --map %s.",
            ", ".join(sorted(kept)), recipe.model.backbone, ",".join(f"{label}=O" for label in sorted(kept)),
        )  # fmt: skip
    if dict(stored_config(recipe.model.backbone).get("tagging") or {}).get("thresholds"):
        notices.warning("The thresholds of %s do not fit a new model. Calibrate that one again.", recipe.model.backbone)
    return OldModel(kept, data_types, data_types - known)


def inherited_scheme(recipe: Recipe) -> str:
    """For model.scheme=auto. One of our models keeps its own, since its transitions would not suit another."""
    stored = dict(stored_config(recipe.model.backbone).get("tagging") or {}).get("scheme")
    is_usable = stored in ("bioes", "bilou", "bmes") and not recipe.model.nested
    return str(stored) if is_usable else "bio"
