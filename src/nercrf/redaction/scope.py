"""What the records of one input have in common."""

from dataclasses import dataclass, field

from nercrf.redaction.columns import Columns
from nercrf.redaction.key import Key
from nercrf.redaction.known import Known
from nercrf.redaction.languages import Languages


@dataclass
class Scope:
    """
    Attributes:
        known: In a file, what goes from one record goes from the others.
        numbering: Where records are parts of one text, they share their placeholders.
        spared: Known values that stay somewhere on purpose, as in a heading or a kept column.
    """

    languages: Languages
    known: Known | None = None
    columns: Columns = field(default_factory=Columns)
    numbering: Key | None = None
    spared: set[str] = field(default_factory=set)
