"""Names that the words around them give away."""

from nercrf.privacy.recognizers.matching import matching

HONORIFICS = {
    **dict.fromkeys(("mr", "sir", "herr", "monsieur", "señor", "lord"), "m"),
    **dict.fromkeys(("mrs", "ms", "miss", "frau", "madame", "mme", "señora", "lady"), "f"),
    **dict.fromkeys(("mx", "dr", "prof", "phd", "md", "esq"), ""),
}
"""Each with the gender that it tells."""
_WORD = r"(?:\p{Lu}\.(?=\s?\p{Lu})|\p{Lu}['’]?[\p{L}\p{M}]*\p{Ll}\p{M}*(?:-\p{L}[\p{L}\p{M}]*)?)"
_NAME = rf"{_WORD}(?: ?(?:(?:van|von|der|den|de|da|di|del|al|bin|la|le) ){{0,2}}(?<=[ .]){_WORD}){{0,4}}"
_NOT_A_NAME = (
    r"(?!(?:Sirs?|Madam|All|Team|Everyone|There|Customer|Colleagues?|Friends?|World|Support|Again|For|The|And)\b)"
)

people = matching(
    rf"\b(?:Mr|Mrs|Ms|Miss|Mx|Dr|Prof|Sir|Herr|Frau|Mme)\.? (?:{_NAME}|\p{{Lu}}[\p{{Lu}}\p{{M}}]*\b)",
    r"\b(?:mrs?\.? (?!and\b|or\b)\p{Ll}{2,}|MRS?\.? (?!AND\b|OR\b)\p{Lu}{2,})\b",
    rf"(?i:\b(?:my name is|my name['’]s|(?:first|last|full|maiden|given|family|sur|middle) ?name(?: is|:)|"
    rf"call me|signed by)|(?<=^|\n)name:) (?P<value>{_NAME})",
    rf"\b(?:Dear|Hi|Hello|Hey),? {_NOT_A_NAME}(?P<value>{_NAME})(?=[,!:.\r\n])",
    r"(?i:\bmy name is) (?!not\b|on\b|in\b|spel|mis|the\b|wrong|also|still)(?P<value>\p{Ll}{2,})\b",
)
