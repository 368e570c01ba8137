"""Mask URLs and e-mail addresses.

Python's patterns start only where a run of their characters starts, or have a bounded length, so they take linear time.
"""

import re

import polars as pl

from lexloom.corpus.columns import rewrite_matching
from lexloom.corpus.placeholders import EMAIL, URL

# Polars and Python both read these classes, so they are ranges and not Unicode properties.
CJK = "\u3005-\u3007\u3040-\u30ff\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
_CJK_PUNCTUATION = "\u3000-\u3004\u3008-\u303f"
# Chinese runs up to an address with no space, so Han characters end one.
_LETTERS = "0-9A-Za-zÀ-ÖØ-öø-\u1fff\u2c00-\u2dff\ua000-\ud7ff"
_PUNCTUATION = r".,;:!?'()\[\]{}"
_CLOSERS = rf'{_PUNCTUATION}"`“”‘—'

# This is one step through a value, which may hold any character. Punctuation is inside it only if more of it follows.
# So is Chinese, unless the value starts with it.
VALUE = (
    rf"(?:[{CJK}]*[&;][0-9A-Za-z_.%\[\]\-]+=[{CJK}]*|[{_CLOSERS}]*[^ {_CLOSERS}{CJK}{_CJK_PUNCTUATION}]"
    rf"|[{CJK}]+&|[{CJK}]{{1,4}}(?:=[{CJK}]*|[0-9A-Za-z]))"
)
_VALUES = rf"=[{CJK}]*{VALUE}*"
_STEP = rf"(?:[{_PUNCTUATION}]*(?:[{_LETTERS}/\\_~#@$&*+%|^\-]|{EMAIL}))"
_QUERY = rf"(?:[{_PUNCTUATION}]*(?:\?[{CJK}]{{1,4}})?{_VALUES})"
_REST = rf"{_STEP}+{_QUERY}?"

_SCHEME = r"(?<![A-Za-z])(?i:jdbc:)?[A-Za-z][A-Za-z0-9+\-]{0,30}://"
# "mailto:jo@example.com" has the form of a login, but is an address with its label.
_LABELS = "mailto|e-?mail|mail|from|to|cc|bcc|reply-to|sender|contact|address|author|sip"
_LABELLED = rf"(?i:{_LABELS}):[<\"']?[\w.%+'\-]++@[\w\-]++\.[\w\-]*[A-Za-z]"
_USER = rf"(?<![\w.%+@\-])(?!{_LABELLED})(?=[\d.%+\-]*+[A-Za-z_])[\w.%+\-]++(?:@[\w.\-]++)?"
_PASSWORD = rf"[^ {CJK}]{{0,128}}(?:(?<![,;。])[{CJK}]{{1,8}}[^ {CJK}]{{0,128}})?"
_HOST = rf"(?:[{CJK}]{{1,20}}(?=\.[a-z])|(?=[\w\[(/]))"
_LOGIN = rf"(?a)(?:{_SCHEME}[^ /:]{{0,128}}+:|{_USER}:(?!//|@\w*+(?!@))){_PASSWORD}@{_HOST}{_REST}"

_WEB = rf"(?i-u:https?)://{_REST}"
_EMAIL = rf"[{_LETTERS}_%+][{_LETTERS}._%+'\-]*@(?:[{_LETTERS}\-]+\.)+[A-Za-z]{{2,}}"

_ENDINGS = "com|org|net|edu|gov|io|cn|uk|de|co|ly|me"
# These are spelled as domains are, and a slash after one means "or". Case is no guide, since text may be lower-cased.
_PRODUCTS = (
    r"(?:asp|vb|ado|ml|vs|c|dot|basic|studio|microsoft|ms|json|akka|quartz|paint|rx|lucene|spring|ext|entity)\.net"
    r"|(?:socket|engine|draw|system|java|commons)\.io"
)
_LANGUAGES = r"[cfj]#|c\+\+|(?:vb|asp|ado)\.net|(?:vb|sql|java|mono)(?![\w/\-]|\.\w)"
_NAMES = rf"(?i:(?:[a-z]+-)?(?:{_PRODUCTS})/|[a-z0-9]+\.net/(?:{_LANGUAGES}))"
_HOST_START = r"(?<![A-Za-z0-9\-])(?<![A-Za-z0-9\-]\.)"
_PARAMETER = r"\?[0-9A-Za-z_$][0-9A-Za-z_.%&\[\]\-]{0,64}"
_BEFORE_QUERY = rf"[{_LETTERS}_./:~%+#@\-]"
_OTHER = "(?a)" + "|".join(
    [
        rf"{_SCHEME}{_REST}",
        rf"\b(?i:www)\.{_REST}",
        rf"{_HOST_START}(?!{_NAMES})(?:[A-Za-z0-9\-]+\.)+(?i:{_ENDINGS})(?:/|\?(?=\w{{0,16}}\d)(?=\w{{6}})){_REST}",
        rf"{_HOST_START}(?:(?i:localhost)|(?:[A-Za-z0-9\-]+\.)+[A-Za-z]{{2,}}):\d{{2,5}}/{_REST}",
        rf"(?<!{_BEFORE_QUERY}){_BEFORE_QUERY}*+{_PARAMETER}{_VALUES}",
        rf"(?<!{_BEFORE_QUERY}){_BEFORE_QUERY}++\?[{CJK}]{{1,4}}{_VALUES}",
    ]
)
_OTHER_SIGN = rf"://|(?i:www\.|\.(?:{_ENDINGS})(?:/|\?[0-9a-z_]))|:[0-9]{{2,5}}/|{_PARAMETER}=|\?[{CJK}]{{1,4}}="
HINT = r"[@/?]|[Ww]\."
SIGN = f"[^ ]@|{_OTHER_SIGN}"


def mask_urls(texts: pl.Series) -> pl.Series:
    """Logins go first, because a password may hold what ends a URL or starts an e-mail address."""
    texts = rewrite_matching(texts, ":[^ ]*@", lambda text: re.sub(_LOGIN, URL, text))
    texts = texts.str.replace_all(_WEB, URL).str.replace_all(_EMAIL, EMAIL)
    return rewrite_matching(texts, _OTHER_SIGN, lambda text: re.sub(_OTHER, URL, text))
