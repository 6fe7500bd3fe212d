"""Drawing a redacted page. Only the boxes of the characters that stay are copied, so nothing unread survives."""

import math
from collections.abc import Iterator, Sequence
from typing import Any

from nercrf.files.cells import Edits
from nercrf.files.documents.pdf_text import Box, Paragraph, around

_PIXELS_FOR_A_POINT, _LONGEST_SIDE = 150 / 72, 4000
# In points. The box of a larger character, as of a watermark, would bring along what lies behind it.
_TALLEST_CHARACTER, _THICKEST_RULE, _SHORTEST_RULE = 72, 2.5, 24
Rectangle = tuple[int, int, int, int]


def page_objects(page: Any, kind: str, depth: int = 15) -> list[Any]:
    from pypdfium2 import raw

    return list(page.get_objects([getattr(raw, f"FPDF_PAGEOBJ_{kind}")], max_depth=depth))


def _is_scan(page: Any) -> bool:
    """Its text is invisible, and what a person reads is the picture under that."""
    from pypdfium2 import raw

    modes = [raw.FPDFTextObj_GetTextRenderMode(text) for text in page_objects(page, "TEXT")]
    return 2 * modes.count(raw.FPDF_TEXTRENDERMODE_INVISIBLE) > len(modes)


def _hide_pictures(page: Any) -> None:
    from pypdfium2 import raw

    for picture in () if _is_scan(page) else page_objects(page, "IMAGE"):
        raw.FPDFPageObj_SetIsActive(picture, False)


def _rules(page: Any) -> Iterator[Box]:
    """The lines of tables. They are too thin to show a letter."""
    for path in page_objects(page, "PATH", depth=1):
        box = Box(*path.get_bounds())
        thickness, length = sorted((box.height, box.right - box.left))
        if thickness <= _THICKEST_RULE and length >= _SHORTEST_RULE:
            yield box


def _is_in_line(before: Box, box: Box) -> bool:
    """Across the page, or up or down it."""
    shared_height = min(box.top, before.top) - max(box.bottom, before.bottom)
    is_in_a_column = abs(box.left - before.left) < 1 and abs(box.right - before.right) < 1
    return shared_height > box.height / 2 or is_in_a_column


def _by_line(boxes: Sequence[Box]) -> list[Box]:
    lines: list[list[Box]] = []
    for box in boxes:
        if lines and _is_in_line(lines[-1][-1], box):
            lines[-1].append(box)
        else:
            lines.append([box])
    return list(map(around, lines))


def _write_in(drawing: Any, rectangle: Rectangle, text: str) -> None:
    from faker.decode import unidecode
    from PIL import ImageFont

    text = unidecode(text)  # The font has only plain Latin letters.
    left, top, right, bottom = rectangle
    size = max(4.0, 0.7 * (bottom - top))
    size = max(4.0, min(size, size * (right - left) / max(1, ImageFont.load_default(size).getlength(text))))
    drawing.text(((left + right) / 2, (top + bottom) / 2), text, "black", ImageFont.load_default(size), anchor="mm")


def redacted_picture(
    page: Any, paragraphs: Sequence[Paragraph], edits: Sequence[Edits], *, keeps_pictures: bool
) -> Any:
    from PIL import Image, ImageDraw

    if not keeps_pictures:
        _hide_pictures(page)
    scale = min(_PIXELS_FOR_A_POINT, _LONGEST_SIDE / max(1, *page.get_size()))
    bitmap = page.render(scale, may_draw_forms=False, draw_annots=False)
    rendered, to_pixels = bitmap.to_pil().convert("RGB"), bitmap.get_posconv(page).to_bitmap

    def rectangle(box: Box, margin: int = 1) -> Rectangle:
        xs, ys = zip(to_pixels(box.left, box.top), to_pixels(box.right, box.bottom), strict=True)
        return min(xs) - margin, min(ys) - margin, max(xs) + margin, max(ys) + margin

    mask = Image.new("1", rendered.size, keeps_pictures)
    masking = ImageDraw.Draw(mask)
    kept = (box for paragraph in paragraphs for glyph in paragraph for box in glyph.boxes)
    for box in (*kept, *_rules(page)):
        if min(box.height, box.right - box.left) <= _TALLEST_CHARACTER and all(map(math.isfinite, box)):
            masking.rectangle(rectangle(box), fill=1)
    picture = Image.composite(rendered, Image.new("RGB", rendered.size, "white"), mask)
    drawing, labels = ImageDraw.Draw(picture), []
    for paragraph, changes in zip(paragraphs, edits, strict=True):
        for edit in changes:
            lines = _by_line([box for glyph in paragraph[edit.start : edit.end] for box in glyph.boxes])
            for box in lines:
                drawing.rectangle(rectangle(box), fill="gainsboro")
            labels += [
                (rectangle(box), edit.text)
                for box in sorted(lines, key=lambda box: box.left - box.right - box.height)[:1]
            ]
    for place, text in labels:
        _write_in(drawing, place, " ".join(text.split()))
    bitmap.close()
    return picture
