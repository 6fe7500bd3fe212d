"""What a column or field says of its cells: by its name, or by what most of them hold."""

import re
from collections import Counter, defaultdict
from functools import lru_cache

from nercrf.texts.cells import Cell

PERSON = "PER"
_ROLES = (
    "author|sender|recipient|from|to|cc|bcc|customer|client|patient|employee|owner|contact|person|assignee|reporter|"
    "requester|agent|manager|speaker|student|doctor|guest|member|applicant|candidate|holder|user"
)
_NUMBER = r"(?: ?(?:number|no|nr|num|id|\d))?"
_KINDS = {
    "HANDLE": r"user ?name|login|handle|screen name",
    PERSON: (
        rf"(?:(?:{_ROLES}) ?)?(?:(?:first|last|full|given|family|middle|maiden|sur|fore|nick|display|"
        rf"real|[fl]) ?)?name"
        r"|vorname|nachname|nom|prénom|nombre|apellido|姓名"
    ),
    "EMAIL": r"(?:\w+ )?e ?mail(?: address)?",
    "PHONE": rf"(?:\w+ )?(?:phone|telephone|tel|mobile|fax|telefon){_NUMBER}|cell",
    "IP": r"(?:\w+ )?ip(?: ?addr(?:ess)?)?",
    "ADDRESS": r"(?:\w+ )?(?:address(?:es)?|street|zip|zip ?code|post ?code|postal code)(?: line)?(?: ?\d)?"
    r"|lat|latitude|lon|lng|longitude",
    "LOC": r"(?:\w+ )?(?:city|town)|birthplace|place of birth",
    "DATE": r"(?:\w+ )?(?:dob|birthday|birth ?(?:date|year)|(?:date|year) of birth)|born",
    "AGE": "age",
    "ID": rf"(?:\w+ )?(?:ssn|nino|passport|(?:national|tax) id|social security|drivers? licen[cs]e){_NUMBER}",
    "CARD": r"credit card|(?:credit )?card ?(?:number|no)|cc ?(?:number|num)",
    "IBAN": r"(?:\w+ )?iban",
    "CODE": (
        r"(?:account|acct|policy|routing|licen[cs]e|case|record|member) ?(?:number|no|nr)|acct|mrn|"
        r"licen[cs]e plate"
    ),
    "SECRET": (
        r"(?:\w+ ){0,2}(?:password|passwd|pwd|secret|(?:api|private) ?key|(?:access|auth|refresh|"
        r"api) token)(?: hash)?"
        r"|(?:db |user )?pass|pw|token|cookie|authorization|pin|cv[vc]"
    ),
}
_HEADINGS = {label: re.compile(f"(?:{names})s?") for label, names in _KINDS.items()}
_ROLE = re.compile(rf"(?:{_ROLES})s?|\w+ by")
_WORDS_ONLY = re.compile(r"[^\W\d_][^\d@/_:]{1,60}")
_HANDLE = re.compile(r"[^\W\d_]{3,}[\d._][\w.]*")
_MOST_WORDS_OF_A_VALUE = 6


@lru_cache(maxsize=4096)
def _spelt_out(heading: str) -> str:
    return " ".join(re.findall(r"[^\W_]+", re.sub(r"(?<=[a-z])(?=[A-Z])|\(.*\)", " ", heading[:100]).lower()))


@lru_cache(maxsize=4096)
def kind_of(heading: str) -> str | None:
    """The type that a column of this name holds."""
    return next((label for label, names in _HEADINGS.items() if names.fullmatch(_spelt_out(heading))), None)


def is_known_heading(heading: str) -> bool:
    """A role, such as "patient", may as well be a value in a table that has no header."""
    return bool(kind_of(heading)) or _spelt_out(heading) in ("id", "from", "to", "author", "sender")


class Columns:
    """Counts what the cells of each column were found to be, as the records go by."""

    def __init__(self) -> None:
        self._counts: defaultdict[tuple[str, ...], Counter[str | None]] = defaultdict(Counter)

    def note(self, cell: Cell, label: str | None) -> None:
        """`label` is the type of what fills the cell, if anything does."""
        if cell.column and not cell.is_heading and any(map(str.isalnum, cell.text)):
            self._counts[cell.column[-2:]][label] += 1

    def label_of(self, cell: Cell) -> str | None:
        """The type that the whole cell is taken for."""
        if cell.is_heading or not cell.column:
            return None
        label = (
            kind_of(cell.column[-1]) or kind_of(" ".join(cell.column[-2:])) or kind_of(" ".join(cell.column[:-3:-1]))
        )
        if not any(map(str.isalnum, cell.text)):
            return label if label == "SECRET" else None
        if label:
            return label
        if _spelt_out(cell.column[-1]) in ("user", "user id") and _HANDLE.fullmatch(cell.text):
            return "HANDLE"
        if len(cell.text.split()) > _MOST_WORDS_OF_A_VALUE:
            return None
        if _ROLE.fullmatch(_spelt_out(cell.column[-1])) and _WORDS_ONLY.fullmatch(cell.text.strip()):
            return PERSON
        counts = self._counts[cell.column[-2:]]
        return next(
            (label for label, count in counts.items() if count > max(1, counts.total() / 2) and label != "MISC"), None
        )
