"""Mask IP and MAC addresses."""

import ipaddress
import re

from lexloom.corpus.placeholders import IP

_HEX = "[0-9A-Fa-f]"
_QUAD = r"[0-9]{1,3}(?:\.[0-9]{1,3}){3}"
_PORT_OR_PREFIX = r"(?::\d{1,5}(?!\.?\d)|/\d{1,3}(?!\.?\d))?"
# Versions, enzymes and sections are numbered as addresses are, but say so.
_NUMBERED = r"(?:\b(?:v|ver\.?|version|build|release|firmware|e\.?c\.?|section|clause)|版本[号號]?|§):? ?"
_IPV4 = rf"(?ai)(?P<label>{_NUMBERED})?(?<!\d)(?<!\d\.)(?P<address>{_QUAD})(?!\.?\d){_PORT_OR_PREFIX}"
_GROUPS = rf"(?:{_HEX}{{1,4}}|:(?=:))(?::{{1,2}}(?:{_QUAD}|{_HEX}{{1,4}})|::|(?<=:):(?:{_QUAD}|{_HEX}{{1,4}})){{1,7}}"
_IPV6 = (
    rf"(?a)(?P<bracket>(?<![\w\])])\[)?(?<![0-9A-Za-z])(?P<address>{_GROUPS})(?![0-9A-Za-z])(?:%\w{{1,16}})?"
    rf"(?(bracket)\]?){_PORT_OR_PREFIX}"
)
# Addresses in use start so, unlike a::b and the slice [1::2].
_IPV6_IN_USE = r"(?i)[23f][0-9a-f]{3}:|64:ff9b:|::ffff:|::\d+\.|(?:\w+:){7}"
_MAC_FORMS = [
    rf"{_HEX}{{2}}(?::{_HEX}{{2}}){{5}}(?!:{_HEX}{{2}}\b)",
    # Without a letter these could be a date or a card.
    rf"(?=[\d\-]{{0,16}}[A-Fa-f]){_HEX}{{2}}(?:-{_HEX}{{2}}){{5}}",
    rf"(?=[\d.]{{0,13}}[A-Fa-f]){_HEX}{{4}}(?:\.{_HEX}{{4}}){{2}}",
]
_MAC = rf"(?a)\b(?<!\b{_HEX}{{2}}:)(?:{'|'.join(_MAC_FORMS)})\b"
# AWS names a host after its address.
_DASHED_QUAD = r"[0-9]{1,3}(?:-[0-9]{1,3}){3}"
_AWS_DOMAIN = r"(?:\.[a-z0-9\-]{1,30}){0,3}\.(?:internal|amazonaws\.com(?:\.cn)?)\b"
_HOST = rf"(?ai)(?<![a-z0-9])(?:ip|ec2)-(?P<address>{_DASHED_QUAD})(?!\d)(?:{_AWS_DOMAIN})?{_PORT_OR_PREFIX}"

HINT = r"[.:\-][0-9A-Fa-f:]"
SIGN = (
    rf"{_QUAD}|{_HEX}::|::{_HEX}|:(?:{_HEX}{{1,4}}:){{4}}|-(?:{_HEX}{{2}}-){{4}}"
    rf"|\.{_HEX}{{4}}\.{_HEX}{{4}}|[Pp2]-{_DASHED_QUAD}"
)


def _is_address(text: str) -> bool:
    try:
        ipaddress.ip_address(text)
    except ValueError:
        return False
    return True


def _mask_ipv4(match: re.Match[str]) -> str:
    # Some devices pad each part with zeros, while 10.250.000.000 is an amount.
    unpadded = ".".join(str(int(part)) for part in match["address"].split("."))
    is_amount = match["address"].endswith(".000")
    return IP if _is_address(unpadded) and not match["label"] and not is_amount else match[0]


def _mask_ipv6(match: re.Match[str]) -> str:
    address = match["address"]
    is_loopback = address == "::1" and not match.string.endswith("[", 0, match.start())
    is_in_use = re.match(_IPV6_IN_USE, address) and re.search(r"\d", address)
    return IP if (is_loopback or is_in_use) and _is_address(address) else match[0]


def _mask_host(match: re.Match[str]) -> str:
    return IP if _is_address(match["address"].replace("-", ".")) else match[0]


def mask_ips(text: str) -> str:
    text = re.sub(_HOST, _mask_host, text)
    text = re.sub(_IPV6, _mask_ipv6, re.sub(_MAC, IP, text))
    return re.sub(_IPV4, _mask_ipv4, text)
