"""Mask access keys, tokens and passwords. Most of the vendors' prefixes and lengths are those that gitleaks lists."""

import re

from lexloom.corpus.placeholders import KEY
from lexloom.corpus.private_urls import CJK, VALUE

# Each prefix has what must follow it. Text may be lower-cased, so length and digits tell a key from a word.
_VENDORS = {
    "akia|abia": r"[a-z0-9]{16}(?:[ ,:]{1,2}[a-z0-9+/]{40})?",  # AWS, with the secret if it comes next
    "asia": r"(?:(?=[a-z]{0,15}\d)[a-z2-7]{16}|(?-i:[A-Z0-9]{16}))\b",
    "ltai|akid|aklt": r"(?:(?=[a-z]{0,20}\d)[a-z0-9]{12}|[a-z0-9]{20})",  # Alibaba, Tencent, Volcengine
    "gh[pousr]_": r"[a-z0-9]{20}",  # GitHub
    "github_pat_": r"[a-z0-9]{20}",
    "gl(?:pat|ptt|rt|dt|ft|cbt|imt|oas|soat|agent)-": r"[\w\-]{20}",  # GitLab
    r"xox[abeoprs]-|xapp-|xoxe\.xox[bp]-": r"\d[a-z0-9\-]{11}",  # Slack
    "[sr]k_(?:live|test|prod)_|whsec_": r"[a-z0-9]{10}",  # Stripe
    "sk-": r"(?:[a-z0-9]{1,10}-){0,2}[a-z0-9]{20}|(?=[\w\-]{0,40}[a-z]\d{1,9}[a-z])[\w\-]{20}",  # OpenAI and others
    "sk-(?:proj|svcacct|admin|ant)-": r"[\w\-]{20}",  # OpenAI, Anthropic
    r"aiza|gocspx-|ya29\.": r"[\w\-]{28}",  # Google
    "hf_|api_org_|gsk_|pplx-|xai-|r8_": r"[a-z0-9]{30}",  # Hugging Face and other hosts of models
    "npm_|rubygems_|pnu_|ntn_|lin_api_|shp(?:at|ca|pa|ss)_|do[opr]_v1_|sntry[su]_": r"[a-z0-9]{30}",
    "pypi-age|dckr_pat_|glsa_|pmak-|xkeysib-|sq0(?:atp|csp)-|age-secret-key-": r"[\w\-]{20}",
    "atatt3": r"[\w=\-]{30,}",  # Atlassian
    "(?:dapi|sk)[0-9a-f]{8}": r"[0-9a-f]{24}",  # Databricks, Twilio
    r"hv[sb]\.": r"[\w\-]{24}",  # Vault
    r"sg\.": r"[\w\-]{16,32}\.[\w\-]{16}",  # SendGrid
    "eyj": r"[\w\-]{10,2000}+=*(?:\.[\w\-]*+=*){1,4}(?<!\.)|[\w\-]{30}",  # a JSON web token, or its first part
}
_PREFIXED = "|".join(f"(?:{prefix})(?:{rest})" for prefix, rest in _VENDORS.items())
# A pasted log has its line breaks escaped, which puts a letter before the key.
_VENDOR_KEY = rf"(?ai)(?:(?<![a-z0-9])|(?<=\\n))(?:{_PREFIXED})[\w\-]*(?:\.[\w\-]{{9,}})*"

_BASE64 = "[0-9A-Za-z+/=]"
_BREAK = r"(?: |\\[nr]){0,6}"
_PEM_LABEL = r"[a-z0-9 ]{0,20}private key(?: block)?-{3,5}"
_PEM_LINE = rf"{_BASE64}{{20,}}|(?:proc-type|dek-info|version|comment): [^ \\]+"
_PEM_END = rf"(?:{_BREAK}{_BASE64}{{1,19}}+){{0,2}}{_BREAK}-{{3,5}}end {_PEM_LABEL}"
_PEM = rf"(?ai)-{{3,5}}begin {_PEM_LABEL}(?:(?:{_BREAK}(?:{_PEM_LINE}))+(?:{_PEM_END})?)?"
# Line breaks may have parted a key's body from its heading. Its lines have 64 characters, or 70 in OpenSSH.
_FULL_LINE = rf"(?=[A-Za-z]{{0,63}}[\d+/])(?![0-9a-f]{{64}}){_BASE64}{{64}}(?:{_BASE64}{{6}})?(?!{_BASE64})"
_LAST_LINE = rf"(?![0-9a-f]++$)(?=.{{0,68}}(?:=$|[a-z]\d\d?[a-z].{{0,68}}\d[a-z])){_BASE64}{{20,70}}"
_PEM_BODY = rf"(?ai)^(?:{_FULL_LINE}(?: {_FULL_LINE})*(?: {_BASE64}++)?|{_LAST_LINE})(?: -{{3,5}}end {_PEM_LABEL}|$)"

_PASSWORDS = "pass(?:word|wd|phrase|code)|pwd|密[码碼]|口令"
_SECRETS = (
    "secret|token|(?:api|app|access|account|secret|private|auth|license)[ _-]?key|sharedaccesssignature|session_?id"
    "|[密秘金][钥鑰]|令牌"
)
_NAME = f"(?:{_PASSWORDS}|{_SECRETS})"
_ASSIGNS = r"""["']? ?(?:=>|:=|[:=]) ?"""
_IS = "(?: is:? | ?[是为為]:? ?)"
_QUOTED = r""""[^"]{1,200}"|'[^']{1,200}'"""
# A colon may as well start a sentence, so what follows it must look unlike a word.
_UNLIKE_A_WORD = r"(?=[!-~]{4})(?=[!-~]{0,40}?(?:[\d@#$%^&*+_]|![a-z]|(?-i:[a-z][A-Z])))"
_HAS_DIGIT = r"(?=[!-~]{5}[^ .,;)])(?=[!-~]{0,40}?\d)"
_AUTHORIZATION = r"""authorization["']? ?[:=] ?["']?(?:basic|bearer|token|apikey|negotiate|ntlm) """
# "Pass" is an ordinary word too, as in "day pass: 25.00", so its value must mix letters with digits or signs.
_MIXED = r"(?=[!-~]{5}[^ .,;)])(?=[!-~]{0,40}?(?:[a-z][\d@#$%^&*]|[@#$%^&*!][a-z]|\d[a-z]{3}))"
# Other commands have a -p that is no password, so only MySQL's own arguments may come before it.
_ARGUMENT = r" [^ \-][^ ]{0,64}+"
_MYSQL = rf"\b(?:mysql|mariadb)[\w.\-]{{0,12}}(?:{_ARGUMENT})?(?: -[^ ]{{1,64}}+(?:{_ARGUMENT})?){{0,8}}? -p"
_LEADS = [
    r"(?<![a-z])pass=(?![=>])|--password (?!-)|(?<![^ ])(?:-u|--user) (?=[a-z][\w.@\-]{0,64}:[^ /])",
    rf"{_NAME}=(?![=>])",
    rf"""{_NAME}{_ASSIGNS}(?![=>:])(?:(?=["'][^ ])|{_UNLIKE_A_WORD})""",
    rf"(?:{_PASSWORDS}){_ASSIGNS}(?=[a-z]++$)",
    rf"(?:{_PASSWORDS}){_IS}{_HAS_DIGIT}",
    rf"密[码碼] ?(?=[a-z0-9]){_HAS_DIGIT}",
    rf"""(?<![a-z])pw(?:=(?![=>])|{_ASSIGNS}(?![=>:])(?:(?=["'][^ ]|[a-z]++$)|{_UNLIKE_A_WORD}))""",
    rf"(?<![a-z])pass{_ASSIGNS}(?![=>:]){_MIXED}",
    _MYSQL,
    _AUTHORIZATION,
    r"\bbearer (?=[\w.~+/\-]{12})(?=[\w.~+/\-]{0,40}?(?:[a-z]\d|\d[a-z]|(?-i:[a-z][A-Z])))",
    rf"\b(?-i:Basic (?=[A-Za-z]{{1,4}}[A-Z0-9][a-z0-9]{{0,4}}[A-Z0-9])(?=(?:{_BASE64}{{4}}){{3,64}}(?!{_BASE64})))",
]
_ASSIGNED = rf"(?a)((?i:{'|'.join(_LEADS)}))(?!{KEY})(?:{_QUOTED}|(?<==)[{CJK}]+{VALUE}*|(?![{CJK}]){VALUE}+)"

# This sign is the slowest by far, so each part has a hint of its own.
HINTED_SIGNS = {
    r"[0-9A-Za-z_.~+/=\-]{12}": (
        rf"(?i:(?:^|[^a-z0-9]|\\n)(?:{'|'.join(_VENDORS)})[a-z0-9_\-]{{10}}|bearer [a-z0-9_.~+/\-]{{12}})"
        rf"|^{_BASE64}{{20,}}(?:$| -)|^{_BASE64}{{64}}"
    ),
    "[:=]": rf"(?i:{_AUTHORIZATION}|(?:{_NAME}|pass|pw){_ASSIGNS})",
    "[Pp](?i:ass|wd)|[密口]": rf"(?i:(?:{_PASSWORDS})(?:{_IS}| ?)[!-~]{{0,40}}[0-9])",
    "Basic ": "Basic [A-Za-z]{1,4}[A-Z0-9]",
    "-[-UuPp]": r"(?i:private key(?: block)?---|--password |--user |(?:^| )-u | -p[^ ])",
}
SIGN = "|".join(HINTED_SIGNS.values())


def mask_keys(text: str) -> str:
    text = re.sub(_PEM_BODY, KEY, re.sub(_PEM, KEY, text))
    return re.sub(_VENDOR_KEY, KEY, re.sub(_ASSIGNED, rf"\1{KEY}", text))
