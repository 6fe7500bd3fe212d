"""Splitting text into words the way NER corpora do, by offsets and without touching the text."""

import regex

from nercrf.core.settings import WordRule
from nercrf.core.span import Offsets

# Scripts written without spaces: an entity may start at any character, so each one is a word.
SPACELESS = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}"
_FOOTNOTE_DIGITS = "¹²³⁰⁴-⁹"
_LETTER = rf"[[\p{{L}}\p{{N}}]--[{SPACELESS}{_FOOTNOTE_DIGITS}]]"
IN_RUN = rf"[\p{{M}}{_LETTER}]"
_RUN = rf"{_LETTER}{IN_RUN}*+"
# In a run of flags, \X counts back to the start of the run at each one.
_VISIBLE = r"\p{Regional_Indicator}{1,2}|(?![\s\p{Z}\p{Cc}\p{Cf}])\X"
_CLITIC = rf"(?i:s|re|ve|ll|d|m)(?!{_LETTER})"
_NEGATION = rf"(?i:n['’]t)(?!{_LETTER})"
_LINE_END = r"[ \t]{0,3}\r?\n[ \t]{0,12}"
HYPHENATION = rf"(?<=\p{{L}}{{2}})(?:[-‐\u00ad]{_LINE_END}(?=\p{{Ll}})|\u00ad)"
"""What typesetting puts inside a word, and a reader leaves out."""
_HYPHENATION = regex.compile(rf"{HYPHENATION}|(?<=[-‐]){_LINE_END}")
ELIDED = "l|d|qu|dell|nell|all|dall|sull|coll"
"""Articles and the like, which French and Italian join to the next word."""

COMPANY_SUFFIXES = "Inc Corp Co Cos Ltd Bros Plc Pvt".split()  # noqa: SIM905
_ABBREVIATIONS = [
    *COMPANY_SUFFIXES,
    *"Mr Mrs Ms Messrs Dr Prof Sr Jr St Ste Mt Ft Gen Gov Sen Rep Rev Hon Lt Col Maj Capt Sgt Adm Pres".split(),  # noqa: SIM905
    *"Ave Blvd Rd Dept Univ Assn Calif Fla Conn Ph.D Hr Fr Nr Mme Sra vs approx bzw".split(),  # noqa: SIM905
    *"Jan Feb Apr Aug Sep Sept Oct Nov Dec".split(),  # noqa: SIM905
]


def _word_pattern(*, join_hyphens: bool) -> regex.Pattern[str]:
    joiners = [
        r"[&_]",
        HYPHENATION,
        r"(?<=\p{L})@(?=\p{L})",  # An address with no domain.
        rf"\.(?=(?i:com|org|net)(?!{_LETTER}))",
        r"[\p{Cf}--\u200b]++",  # Soft hyphens and joiners; a zero-width space separates.
        rf"['’](?!{_CLITIC})",
        r"\.(?=[\p{Ll}\d])",
        r"(?<=\d)[,:/](?=\d)",
        rf"[-‐‑](?:(?<=\p{{L}}{{2}}.){_LINE_END}(?=\p{{L}}))?" if join_hyphens else r"(?<=\d)-(?=\d)",
    ]
    tail = rf"(?:(?:{'|'.join(joiners)}){_RUN})*+"
    address = rf"[^\s\p{{Z}}\p{{Cc}}<>\"，。{SPACELESS}]"
    abbreviations = "|".join(regex.escape(spelling) for name in _ABBREVIATIONS for spelling in (name, name.upper()))
    alternatives = [
        # Most words; first only for speed.
        r"[A-Za-z]{2,}+(?=,? )|[,;:()\"](?= )|[0-9]++(?= )|a(?= )|\.(?= |\Z)",
        rf"(?:https?://|www\.){address}*[\w/=]",
        r"[A-Za-z0-9][A-Za-z0-9._+-]{0,63}+@[A-Za-z0-9-]{1,63}+(?:\.[A-Za-z0-9-]+)+",
        rf"(?=[A-Za-z]{{2,6}}+\.)(?:{abbreviations})\.(?!\.\.|\p{{Ll}})",
        rf"(?:{_LETTER}(?<!\d)\.){{2,8}}(?!\p{{Ll}}){tail}",
        r"(?:\p{Lu}\p{M}+|[\p{Lu}--I]|(?<!\p{Ll} )I|v)\.(?=\s{0,3}\p{Lu})|No\.(?= \d)",  # Initials, but not "so do I."
        r"(?<=^ ?|\n ?)\d{1,3}\.(?= )",  # The number of a list item.
        rf"[A-Za-z]{{2,6}}(?={_NEGATION})|{_NEGATION}|(?<=[\w.)] ?)['’]{_CLITIC}(?![-'’])",
        rf"(?:{ELIDED})['’](?=\p{{L}}{{3}})|\p{{Ll}}{{2,8}}+['’](?=\p{{Lu}}\p{{Ll}}{{2}})",
        r"[kcdm]?m[²³]",
        rf"(?:(?<!\w)[@#](?=\p{{L}}))?{_RUN}{tail}",
        r"\.{2,}|-{2,}|\*{2,}|={2,}|<{2,}|>{2,}|_{2,}|[!?]{2,}",
        _VISIBLE,
    ]
    # Stepping over the space before a word spares trying every alternative on it.
    return regex.compile(rf" ?+\K(?:{'|'.join(alternatives)})", regex.VERSION1)


_PATTERNS = {
    "standard": _word_pattern(join_hyphens=True),
    "split-hyphens": _word_pattern(join_hyphens=False),
    "characters": regex.compile(_VISIBLE),
}
_SPACELESS_CHARACTER = regex.compile(rf"[{SPACELESS}]")
_SPACELESS_UNIT = regex.compile(rf"(?=[{SPACELESS}])\X|[^\s{SPACELESS}]+")
_UNSPACED = regex.compile(rf"[{SPACELESS}\u3000-\u303f\uff00-\uffef]")


def split_words(text: str, rule: WordRule = "standard") -> list[Offsets]:
    return list(map(regex.Match.span, _PATTERNS[rule].finditer(text, concurrent=False)))


def unhyphenated(word: str) -> str:
    """A word as it would be written on one line."""
    return _HYPHENATION.sub("", word) if "\n" in word or "\u00ad" in word else word


def split_given_word(text: str, word: Offsets, rule: WordRule) -> list[Offsets]:
    """A word that came with the data, cut into characters where raw text would be."""
    if rule != "characters" and not _SPACELESS_CHARACTER.search(text, *word):
        return [word]
    pattern = _PATTERNS[rule] if rule == "characters" else _SPACELESS_UNIT
    return [match.span() for match in pattern.finditer(text, *word)] or [word]


def has_spaceless_script(text: str) -> bool:
    return not text.isascii() and _SPACELESS_CHARACTER.search(text) is not None


def is_written_unspaced(left: str, right: str) -> bool:
    """Whether two neighbouring words are written with no space between them, as in Chinese."""
    return not left.isascii() and bool(_UNSPACED.match(left[-1]) and _UNSPACED.match(right[:1]))
