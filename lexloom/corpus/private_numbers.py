"""Mask phone, card and identity numbers.

One number in ten passes a check digit by chance. So a failed check never clears a number, and a passed one clears it
only if it could not as well be a card or a phone.
"""

import re

from lexloom.corpus.placeholders import CARD, ID, PHONE

_DASHES = r"\-\u2010-\u2015\u2212"  # hyphens, dashes and the minus sign
_DASH, _SPACE, _DOT = f"[{_DASHES}]", f"[ {_DASHES}]", f"[ .{_DASHES}]"
_GAP = rf"(?:[ .]| ?{_DASH}{{1,2}} ?)"
_DIGIT = rf"(?:[0-9][ ().{_DASHES}]{{0,4}})"
# Every number below has one of these, and a range of years has none.
SIGN = rf"{_DIGIT}{{9}}|[+EGeg]{_DIGIT}{{8}}|0{_DIGIT}{{7}}|[0-9]{{6}}\("
HINT = rf"[0-9][0-9 ().{_DASHES}]{{5}}"

_FOUR = rf"(?:{_GAP}\d{{4}})"
_SLIP = rf"{_GAP}(?:\d{{5}}|\d{{3}})"
_IDS = [
    rf"[1-9]\d{{5}}{_SPACE}?(?:19|20)\d\d[01]\d[0-3]\d{_SPACE}?\d{{3}}[\dXx]",  # China's resident number
    rf"\d{{3}}{_DASH}\d\d{_DASH}\d{{4}}|\d{{3}} \d\d \d{{4}}",  # the US social security number
    rf"[A-Za-z]{{2}}\d\d(?:{_SPACE}?[A-Za-z]{{4}})?(?:{_SPACE}?\d{{4}}){{3,7}}(?:{_SPACE}?\d{{1,3}})?",  # an IBAN
    r"[A-Za-z][12]\d{8}|[A-Za-z]{1,2}\d{6}\([\dAa]\)|[EGeg]\d{8}",  # Taiwan's, Hong Kong's, a Chinese passport
]
_CARDS = [
    rf"\d{{4}}{_FOUR}{{3,}}(?:{_SPACE}\d{{3}})?",
    rf"3\d{{3}}{_GAP}\d{{6}}{_GAP}\d{{4,5}}",
    # A digit too many or too few still gives away the rest.
    rf"(?:2[2-7]|[3-6]\d)\d\d(?:{_FOUR}{{2}}{_SLIP}|{_FOUR}{_SLIP}{_FOUR}|{_SLIP}{_FOUR}{{2}})",
    rf"[3-6](?:\d{{4}}|\d\d){_FOUR}{{3}}",
]
_PHONES = [
    rf"\+\d(?:[ ().{_DASHES}]{{0,2}}\d){{7,14}}",
    rf"(?:(?:00)?86{_SPACE}?)?1[3-9]\d{_SPACE}?\d{{4}}{_SPACE}?\d{{4}}",
    rf"(?:1{_DOT}?)?(?:\(\d{{3}}\){_SPACE}?|\d{{3}}{_DOT})\d{{3}}{_DOT}\d{{4}}",
    rf"(?:\(0\d{{1,4}}\) ?|0[1-9]\d{{0,3}}{_SPACE})(?:\d{{3,4}}{_SPACE}?\d{{4}}|\d{{3}}{_SPACE}?\d{{3}})",
    rf"0[1-9](?:{_DOT}\d\d){{4}}",
]
# A number does not start inside a product code or a decimal, unless it is unmistakable.
_START = (
    r"(?=[\d+(]|[A-Za-z]{1,2}\d)(?:(?<![A-Za-z\d])(?<!\d\.)"
    rf"|(?=\d{{10}}|\+\d{{8}}|\d{{3,4}}{_DASH}\d{{3,4}}{_DASH}\d{{3}})(?<!\d)(?<!\d\.)"
    rf"|(?=\d{{4}}(?:{_SPACE}\d{{4}}){{3}})(?<!\d)|(?=1[3-9]\d{{9}}(?!\d))(?<=\.))"
)
_NUMBER = (
    rf"(?a){_START}(?:(?P{ID}{'|'.join(_IDS)})|(?P{CARD}{'|'.join(_CARDS)})|(?P{PHONE}{'|'.join(_PHONES)})"
    r"|(?P<run>\d{10,}))(?!\d)"
)
# Other groupings are common in tables too, so they are cards only if the check digit agrees.
# The look-behind comes second, which lets Python skip to the next digit.
_REGROUPED = rf"(?a)[1-6](?<![\w.+].)\d{{3,11}}(?:{_SPACE}\d{{4,13}}){{1,2}}(?:{_SPACE}\d{{1,4}})?(?!\d)"
# Each network's prefixes, with the lengths that it issues.
_NETWORKS = {
    "1": [15],  # UATP
    "220[0-5]": range(16, 20),  # Mir, BORICA
    "2[2-7]|5[1-5]": [16],  # Mastercard
    "3[47]": [15],  # American Express
    "3[0689]": range(14, 20),  # Diners Club
    "3[15]": range(16, 20),  # JCB, T-Union
    "4": [13, 16, 19],  # Visa
    "5[06-8]|6[37]": range(12, 20),  # Maestro
    "6": range(16, 20),  # UnionPay, Discover, RuPay
}
_ISBN = (
    rf"(?ai)(?<![\d+])97[89](?:{_DASH}\d{{10}}|{_SPACE}\d{{1,5}}{_SPACE}\d{{1,7}}{_SPACE}\d{{1,6}}{_SPACE}\d)(?!\d)"
    rf"|isbn(?:-?1[03])?:? ?(?P<labelled>(?:97[89]{_SPACE}?)?(?:\d{_SPACE}?){{9}}[\dx])(?!\d)"
)
_MOMENT = r"1\d{12}|1[4-9]\d{14}(?:\d{3})?|(?:19|20)\d\d(?:0[1-9]|1[0-2])[0-3]\d[0-2]\d[0-5]\d[0-5]\d"
_ROUND_AMOUNT = r"\d{4,6}0{6}|[1-9]\d{0,2}0{10,}"
# These are phones that are as long as a barcode: after 00, after a trunk prefix, or after a country code with no plus.
_LONG_PHONE = (
    r"00[1-9]\d{9,11}|0[3-9]\d\d[2-9]\d{7}|01[5-7]\d{9}|(?:[2-59]\d|6[023]|8[1246])\d{10}|88[06]\d{9}"
    r"|(?:861|491[5-7]|55\d\d9|521|549|234[7-9]|628|8801[3-9])\d{8,10}"
)
_PRODUCT_LABEL = r"(?ai)(?:\b(?:isbn|ean|upc|gtin|jan|barcode)(?:-?(?:1[234]|a))?|[条條]形?[码碼])(?: is)?[ :#是为為]*$"
_PRIVATE_LABEL = (
    r"(?ai)(?:\b(?:card|visa|account|acct|phone|tel|mobile|call|whatsapp|passport|aadhaar)(?: number| no\.?)?"
    r"|卡|[账帐賬帳][号號户戶]|电话|電話|手机|手機|身份[证證])[号號]?[码碼]?(?: is)?[ :#是为為]*$"
)


def _digits(number: str) -> str:
    return re.sub("[^0-9Xx]", "", number)


def _is_card(digits: str) -> bool:
    from stdnum import luhn  # slow to import, and seldom needed

    is_issued = any(len(digits) in lengths and re.match(prefix, digits) for prefix, lengths in _NETWORKS.items())
    return is_issued and luhn.is_valid(digits)


def _is_public(digits: str, before: str) -> bool:
    """Tell whether digits are an amount, a time or a product's number. `before` is the text that leads up to them."""
    from stdnum import ean

    if re.search(_PRODUCT_LABEL, before) and ean.is_valid(digits):
        return True
    if _is_card(digits):
        return False
    is_filler = len(digits) > 19 and len(set(digits)) <= 2  # as in 666… and 2333…, which are Chinese slang
    if is_filler or re.fullmatch(_ROUND_AMOUNT, digits):
        return True
    if re.search(_PRIVATE_LABEL, before):
        return False
    return bool(re.fullmatch(_MOMENT, digits)) or (ean.is_valid(digits) and not re.fullmatch(_LONG_PHONE, digits))


def _is_series(number: str) -> bool:
    """Tell whether groups of digits are years, bits, round figures or prices. A mistyped card hardly ever is."""
    groups = [int(group) for group in re.findall(r"[0-9]{4,}", number)]
    are_years = all(1000 <= group < 2100 for group in groups)
    are_bits = set(_digits(number)) == {"0", "1"}
    are_round = all(group and group % 50 == 0 for group in groups)
    are_close = max(groups) < 1.1 * min(groups)
    is_varied = len(set(groups)) > 2
    return is_varied and (are_years or are_bits or are_round or are_close) and not _is_card(_digits(number))


def _mask_number(match: re.Match[str]) -> str:
    if match.lastgroup == "card" and _is_series(match[0]):
        return match[0]
    if match.lastgroup != "run":
        return f"<{match.lastgroup}>"
    digits, before = match[0], match.string[max(match.start() - 30, 0) : match.start()]
    if _is_public(digits, before):
        return digits
    return PHONE if len(digits) <= 12 else CARD


def _mask_regrouped(match: re.Match[str]) -> str:
    has_long_group = re.search(r"\d{6}", match[0])
    return CARD if has_long_group and _is_card(_digits(match[0])) else match[0]


def _mask(text: str) -> str:
    return re.sub(_NUMBER, _mask_number, re.sub(_REGROUPED, _mask_regrouped, text))


def _is_isbn(match: re.Match[str]) -> bool:
    from stdnum import isbn

    return isbn.is_valid(_digits(match["labelled"] or match[0]))


def mask_numbers(text: str) -> str:
    """ISBNs are set aside first, because some of their groups look like a phone."""
    if not re.search("97[89]", text) and "isbn" not in text.lower():
        return _mask(text)
    pieces, done = [], 0
    for match in filter(_is_isbn, re.finditer(_ISBN, text)):
        pieces += [_mask(text[done : match.start()]), match[0]]
        done = match.end()
    return "".join(pieces) + _mask(text[done:])
