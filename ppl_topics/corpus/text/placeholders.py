"""Texts that stand for no text, as "[No abstract available]" and "[deleted]" do."""

from collections import Counter
from typing import Any

from ppl_topics.corpus.input_warnings import flag, warn
from ppl_topics.corpus.settings import TextSettings
from ppl_topics.corpus.text.removals import PLACEHOLDERS, Removal


def text_key(document: Any) -> str:
    """A string or a list of tokens without its case and spacing."""
    words = document.split() if isinstance(document, str) else map(str, document)
    return " ".join(words).casefold()


def without_placeholders(
    documents: list[Any], settings: TextSettings
) -> tuple[list[Any], list[Removal]]:
    """The documents with an empty one for each placeholder, and the record of those."""
    if not settings.placeholders:
        return documents, []
    listed = {text_key(text): text for text in settings.placeholders}
    found = [listed.get(text_key(document)) for document in documents]
    times = Counter(filter(None, found))
    if not times and not settings.allow_no_words:
        warn(
            f"no document is one of the {flag(PLACEHOLDERS)}, such as {min(listed.values())!r:.60}"
        )
    blank = "" if isinstance(documents[0], str) else ()
    kept = [blank if text else document for text, document in zip(found, documents, strict=True)]
    removal = Removal(PLACEHOLDERS, [text for text, _ in times.most_common()], times.total())
    return kept, [removal] * bool(times)
