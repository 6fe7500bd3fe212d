"""Which characters of a PDF page a reader can see. Others lie under a box, or have the colour of the paper."""

import ctypes
import math
from typing import Any

import numpy as np

Edges = tuple[float, float, float, float]
_PIXELS_FOR_A_POINT = 1.5
_PIXELS_OF_A_THIN_LETTER = 2.5
_LONGEST_SIDE = 3000
_LEAST_CONTRAST = 16
_LAST_LATIN = "\u024f"


class Sight:
    def __init__(self, page: Any, text_page: Any) -> None:
        scale = min(_PIXELS_FOR_A_POINT, _LONGEST_SIDE / max(1, *page.get_size()))
        bitmap = page.render(scale, rotation=-page.get_rotation() % 360, grayscale=True, may_draw_forms=False)
        self._shades = np.array(bitmap.to_pil())
        bitmap.close()
        self._left, _, _, self._top = page.get_bbox()
        self._scale = scale
        self._text_page = text_page
        self._saw_the_last = True

    def _pixels(self, first: float, last: float) -> slice:
        """Between two distances from the page's corner, in points."""
        if not math.isfinite(first + last):
            return slice(0)
        return slice(max(0, int(first * self._scale)), max(0, int(last * self._scale) + 1))

    def _shades_of(self, full: Edges, tight: Edges) -> bytes:
        """The letter's own height and its full width, which hold both ink and paper. Edges may lie beside a box."""
        left, _, right, _ = full
        _, bottom, _, top = tight
        # Thin letters in small print blur into one even grey, so the paper above and below them is taken in.
        is_thin = (right - left) * self._scale < _PIXELS_OF_A_THIN_LETTER
        margin = -1 / self._scale if is_thin else (top - bottom) / 4
        rows = self._pixels(self._top - top + margin, self._top - bottom - margin)
        columns = self._pixels(left - self._left, right - self._left)
        return self._shades[rows, columns].tobytes()  # For so few, Python's min and max are faster than numpy's.

    def _has_dark_ink(self, index: int) -> bool:
        from pypdfium2 import raw

        colour = [ctypes.c_uint() for _ in "rgba"]
        raw.FPDFText_GetFillColor(self._text_page, index, *colour)
        return min(part.value for part in colour[:3]) < 255 - _LEAST_CONTRAST

    def sees(self, index: int, character: str, full: Edges, tight: Edges) -> bool:
        """A mark is too small to judge, so it goes with the letter before it."""
        if character.isalnum():
            shades = self._shades_of(full, tight)
            darkest = min(shades, default=255)
            has_contrast = max(shades, default=0) - darkest >= _LEAST_CONTRAST
            # This machine may lack the font of another script, and then draws nothing.
            lacks_a_font = character > _LAST_LATIN and darkest == 255 and self._has_dark_ink(index)
            self._saw_the_last = has_contrast or lacks_a_font
        return self._saw_the_last
