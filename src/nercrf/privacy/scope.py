"""What the records of one input have in common."""

from dataclasses import dataclass, field

from nercrf.files.cells import Role
from nercrf.privacy.columns import Columns
from nercrf.privacy.finder import Evidence
from nercrf.privacy.key import Key
from nercrf.privacy.known import Known
from nercrf.privacy.languages import Languages


@dataclass
class Scope:
    """
    Attributes:
        known: In a file, what goes from one record goes from the others.
        numbering: Where all records are parts of one text, they share their placeholders.
        evidence: Where the records are read twice, it is kept, so that the model reads them once.
    """

    languages: Languages
    columns: Columns = field(default_factory=Columns)
    known: Known | None = None
    numbering: Key | None = None
    evidence: dict[tuple[str, Role], Evidence] | None = None
