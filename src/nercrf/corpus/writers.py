"""Released names, whose code is in `nercrf.corpus.formats`."""

from nercrf.corpus.formats.columns import conll_rows, write_conll
from nercrf.corpus.formats.json_files import json_line, to_json
from nercrf.corpus.formats.label_studio import doccano_line
from nercrf.corpus.formats.label_studio import write_tasks as write_label_studio

__all__ = ["conll_rows", "doccano_line", "json_line", "to_json", "write_conll", "write_label_studio"]
