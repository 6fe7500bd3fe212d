"""A project's labelling configuration: where its text is, and what its labels are called."""

import hashlib
import re
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

from defusedxml import ElementTree

from nercrf.core.errors import NercrfError
from nercrf.core.span import Span
from nercrf.corpus.formats.label_studio import region_of
from nercrf.tagging.protocol import AnyTagger

OUR_VERSIONS = re.compile(r"nercrf(?:-[0-9a-f]{8})?")
"""Without a digest, `convert` or `select` wrote it."""
_NEEDED = (
    'It needs <Labels name="label" toName="text"> with a <Label value="..."/> for each type, '
    'beside <Text name="text" value="$text"/>.'
)


def version_of(tagger: AnyTagger) -> str:
    """The name under which Label Studio keeps a model's suggestions."""
    return f"nercrf-{hashlib.sha256(tagger.fingerprint.encode()).hexdigest()[:8]}"


def _at_path(value: object, path: str) -> object:
    """Such as `turns[0].text`."""
    for step in re.findall(r"[^.\[\]]+", path):
        if isinstance(value, list) and step.isdecimal() and int(step) < len(value):
            value = value[int(step)]
        else:
            value = value.get(step) if isinstance(value, dict) else None
    return value


@dataclass(frozen=True)
class Interface:
    """
    Attributes:
        to_name, key: The name of the Text tag, and the field of a task that it shows.
        labels: For each name that a model may have for a type, in small letters: its Labels tag, and its value there.
    """

    to_name: str
    key: str
    labels: dict[str, tuple[str, str]]

    def text_of(self, task: Any) -> str | None:
        data = task.get("data") if isinstance(task, dict) else None
        if not isinstance(data, dict):
            return None
        # A text that was imported before the project had a configuration has no name yet.
        found = (data.get(self.key), _at_path(data, self.key), data.get("$undefined$"))
        return next((str(text) for text in found if isinstance(text, str | int | float)), None)

    def label_for(self, model_type: str) -> tuple[str, str] | None:
        return self.labels.get(model_type.casefold())

    def name_of(self, model_type: str) -> str:
        """The project's, or O if it has no such label."""
        label = self.label_for(model_type)
        return label[1] if label else "O"

    def regions(self, entities: Iterable[Span]) -> list[dict[str, object]]:
        offered = [(span, label) for span in entities if (label := self.label_for(span.label))]
        return [
            region_of(replace(span, label=value), number, from_name, self.to_name)
            for number, (span, (from_name, value)) in enumerate(offered)
        ]


def read_interface(xml: str) -> Interface:
    try:
        root = ElementTree.fromstring(xml, forbid_dtd=True)
    except (ElementTree.ParseError, ValueError):
        raise NercrfError(f"the labelling configuration is not plain XML, without a DOCTYPE. {_NEEDED}") from None
    texts = {tag.get("name"): tag for tag in root.iter("Text") if tag.get("value", "").startswith("$")}
    controls = [tag for tag in root.iter("Labels") if tag.get("toName") in texts and tag.get("name")]
    offered = [
        (label, (control.get("name"), value))
        for control in controls
        for label in control.iter("Label")
        if (value := label.get("alias") or label.get("value"))
    ]
    # A label's own name outranks another's predicted_values, since a trained model uses the first.
    named = [
        *((name, target) for label, target in offered for name in label.get("predicted_values", "").split(",")),
        *((label.get("value", ""), target) for label, target in offered),
        *((target[1], target) for _, target in offered),
    ]
    labels = {name.strip().casefold(): target for name, target in named if name.strip()}
    if not labels:
        raise NercrfError(f"the labelling configuration marks no spans in a text. {_NEEDED}")
    text, *others = {texts[control.get("toName")] for control in controls}
    if others or text.get("valueType") == "url" or "$" in text.get("value")[1:]:
        raise NercrfError(
            f"the labelling configuration must mark one text, which one field of the task holds. {_NEEDED}"
        )
    return Interface(text.get("name"), text.get("value")[1:], labels)
