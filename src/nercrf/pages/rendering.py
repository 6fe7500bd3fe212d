"""Self-contained HTML pages. Users' text reaches them only through autoescaping or `textContent`."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cache
from pathlib import Path

import jinja2

from nercrf.core.document import Document
from nercrf.core.files import atomic_text
from nercrf.core.markup import Closing, Opening, Palette, highlighted, nested_parts
from nercrf.core.span import Span


@cache
def pages(*packages: str) -> jinja2.Environment:
    """With the templates of these packages too."""
    loaders = [jinja2.PackageLoader(package) for package in ("nercrf.pages", *packages)]
    environment = jinja2.Environment(
        loader=jinja2.ChoiceLoader(loaders),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {
        "percent": lambda share: f"{100 * share:.2f}",
        "highlighted": highlighted,
    }
    return environment


def write_page(path: str | Path, template: str, **values: object) -> None:
    with atomic_text(path) as file:
        file.writelines(pages().get_template(template).generate(**values))


def marked_text(text: str, spans: Sequence[Span], palette: Palette, focus: Sequence[Span]) -> list[object]:
    """The parts that marks.js draws, so that scripts need no offsets."""
    keys = {span.key for span in focus}

    def written(part: str | Opening | Closing) -> object:
        if isinstance(part, Opening):
            return {"colour": str(palette[part.span.label]), "inFocus": part.span.key in keys}
        return part if isinstance(part, str) else {"label": part.span.label if part.is_whole else ""}

    return list(map(written, nested_parts(text, spans)))


def entities_page(documents: Iterable[Document], types: Sequence[str] = ()) -> Iterator[str]:
    return pages().get_template("entities.html").generate(title="Entities", documents=documents, palette=Palette(types))
