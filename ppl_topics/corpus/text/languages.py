"""The languages that can be named, and what sets their words apart."""

import re

from ppl_topics.errors import InputError

# stopwordsiso has a list for each of these languages, under its ISO 639-1 code.
_LISTED = """
afrikaans:af arabic:ar armenian:hy basque:eu bengali:bn breton:br bulgarian:bg catalan:ca
chinese:zh croatian:hr czech:cs danish:da dutch:nl english:en esperanto:eo estonian:et
finnish:fi french:fr galician:gl german:de greek:el gujarati:gu hausa:ha hebrew:he hindi:hi
hungarian:hu indonesian:id irish:ga italian:it japanese:ja korean:ko kurdish:ku latin:la
latvian:lv lithuanian:lt malay:ms marathi:mr norwegian:no persian:fa polish:pl portuguese:pt
romanian:ro russian:ru sesotho:st slovak:sk slovenian:sl somali:so spanish:es swahili:sw
swedish:sv tagalog:tl thai:th turkish:tr ukrainian:uk urdu:ur vietnamese:vi yoruba:yo zulu:zu
"""
CODES = dict(pair.split(":") for pair in _LISTED.split())
_NAMES = {code: name for name, code in CODES.items()} | {name: name for name in CODES}

# These short words lose their vowel and lean on the next one, as in l'économie.
ELISIONS = {
    language: frozenset(words.split())
    for language, words in {
        "french": "c d j l m n s t qu jusqu lorsqu puisqu quoiqu",
        "italian": "c d l m n s t v un all coll dall dell nell sull quell quest anch com dov senz",
        "catalan": "d l m n s t",
        "irish": "b d m",
    }.items()
}


def known_language(name: object) -> str | None:
    """The name of a language for "French", "fr" or "fr-CA"."""
    found = isinstance(name, str) and re.fullmatch(r"([a-z]+)(?:[-_][a-z]{2})?", name.lower())
    return _NAMES.get(found[1]) if found else None


def checked_language(name: object) -> str:
    if language := known_language(name):
        return language
    raise InputError(
        f"unknown language= (--language) {name!r:.40}; the languages are {', '.join(CODES)}"
    )
