"""Which column of a WebAnno file holds the entities."""

import re

from nercrf.corpus import names
from nercrf.corpus.detect.columns import named_column
from nercrf.corpus.layout import Columns, Layout, Table
from nercrf.corpus.source import Source

_WEBANNO_GRAMMAR = re.compile(r"\.api\.(?:lexmorph|segmentation|syntax|transform)\.")


def webanno_layout(source: Source) -> Layout:
    """After the id, the offsets and the word comes a column for each feature of each layer of spans."""
    layers = [line.strip().split("|") for _, line in source.head if line.startswith("#T_SP=")]
    features = [(layer[0], feature) for layer in layers for feature in layer[1:] or [""]]
    header = ["", "", "", *(f"{layer.rpartition('.')[2]}.{feature}" for layer, feature in features)]
    table = Table(separator="\t", header=header, width=len(header))
    tag = named_column(source, table, "tag", ("namedentityvalue",))
    found = [number for number, (layer, _) in enumerate(features, 3) if not _WEBANNO_GRAMMAR.search(layer)]
    if tag and tag >= 3 and source.options.tag_column is None and not source.options.ignore_labels:
        for other in (number for number in found if features[number - 3][0] != features[tag - 3][0]):
            source.report("other layers", 0, f"{header[tag]} is read. For the other: --tag-column {header[other]}.")
    if tag is None and not source.options.ignore_labels:
        found = [
            number for number in found if names.find([features[number - 3][1]], ("value", "label", "type"))
        ] or found
        if len(found) > 1:
            raise source.error(f"choose the labels with --tag-column: {', '.join(header[number] for number in found)}.")
        tag = found[0] if found else None
    return Layout(format="webanno", table=table, columns=Columns(word=2, tag=tag))
