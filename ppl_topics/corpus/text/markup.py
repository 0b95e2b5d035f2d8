"""Taking out what the web leaves in a text: entities, tags, addresses and @mentions."""

import html
import re
from collections import Counter
from html.entities import html5

# Each pattern starts with a fixed character, which makes a search many times quicker.
_COLOUR_CODE = re.compile(r"\x1b\[[\d;]*[a-zA-Z]")  # Terminals colour their text by these.
_ENTITY = re.compile(r"&(?:amp;)*(#\d{1,7};|#[xX][\da-fA-F]{1,6};|[a-zA-Z]\w{1,30};)")
# Groups are atomic, since `re` before Python 3.11.5 gets a possessive group wrong.
_ATTRIBUTE = r"""\s++[\w:-]++(?>(?:=(?:"[^"<]*+"|'[^'<]*+'|[^\s<>]++))?)"""
_TAG = re.compile(
    r"<(?:(script|style)\b[^<>]*+>(?>.*?(?=</?\1|\Z))</\1>|!--(?>.*?(?=<!--|-->|\Z))-->"
    r"|[!?](?:doc|xml)[^<>]*+>"
    # With no = among them, the words between < and > are prose.
    rf"|/?[a-z][a-z\d:-]*+(?:(?=[^<>=]*+=)(?>(?:{_ATTRIBUTE})+))?\s*+/?>)",
    re.IGNORECASE | re.DOTALL,
)
_OFTEN_UNCLOSED = ("br", "hr", "p", "li", "td", "tr", "div", "span", "img", "ul", "html", "body")
_MENTION = re.compile(r"@(?<![a-zA-Z\d._%+@-]@)[a-zA-ZÀ-ɏ\d_]{3,}")
# An address ends at a space, or where a script that has no spaces goes on.
_REST = r"""[^\s<>"\u0e00-\u0eff\u2e80-\uffff]*+"""
_DOMAINS = "com|org|net|edu|gov", "info", "[a-z]{2}"  # A look behind needs one length.
_SIGN_OF_WWW = re.compile(r"\.(?<=[wW]{3}\.)")
_SIGN_OF_PATH = re.compile("/(?:(?<=:/)/" + "".join(rf"|(?<=\.(?:{d})/)" for d in _DOMAINS) + ")")
_ADDRESS = re.compile(
    rf"(?<![a-zA-Z\d])(?:[a-zA-Z]{{2,8}}://|[wW]{{3}}\.(?=\w)"
    rf"|(?<![.-])(?:[a-zA-Z\d-]++\.)+(?:{'|'.join(_DOMAINS)})/){_REST}"
)
# Punctuation takes the place of markup, so that no phrase spans what was taken out.
_GAP = " ; "


def without_markup(text: str, removed: Counter[str]) -> str:
    """The text as a browser shows it, less addresses and mentions. ``removed`` counts the cuts."""

    def cut(found: re.Match[str]) -> str:
        removed[" ".join(found[0][:60].split())] += 1
        return _GAP

    if "\x1b" in text:
        text = _COLOUR_CODE.sub("", text)
    if "&" in text:
        text = _ENTITY.sub(_character, text)
    if "<" in text:
        is_page = "</" in text
        text = _TAG.sub(lambda tag: cut(tag) if is_page or _is_html(tag[0]) else tag[0], text)
    if _SIGN_OF_PATH.search(text) or _SIGN_OF_WWW.search(text):
        text = _ADDRESS.sub(cut, text)
    return _MENTION.sub(cut, text) if "@" in text else text


def _is_html(tag: str) -> bool:
    """In a text that closes no tag, <sigh> is a word."""
    name = tag[1:-1].strip().lower()
    return not name.isalnum() or name in _OFTEN_UNCLOSED


def _character(entity: re.Match[str]) -> str:
    name = entity[1]
    if name.startswith("#") or name in html5:
        return html.unescape(f"&{name}")
    return f"&{name}"
