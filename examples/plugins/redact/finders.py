"""Finds personal data. A pattern proposes and a check confirms, so that most order and version numbers stay."""

import ipaddress
import re
from collections.abc import Callable, Container
from enum import StrEnum
from functools import partial


class Kind(StrEnum):
    EMAIL = "email"
    IBAN = "iban"
    PHONE = "phone"
    CARD = "card"
    IP = "ip"


def _iban(text: str) -> str | None:
    code = text.replace(" ", "")
    number = int("".join(str(int(character, 36)) for character in code[4:] + code[:4]))
    return code if 15 <= len(code) <= 34 and number % 97 == 1 else None


def _phone(text: str) -> str | None:
    digits = re.sub(r"\D", "", text)
    return digits if 8 <= len(digits) <= 15 else None


def _card(text: str) -> str | None:
    """Luhn's check."""
    digits = re.sub(r"\D", "", text)
    total = sum(sum(divmod(int(digit) * (1 + place % 2), 10)) for place, digit in enumerate(reversed(digits)))
    return digits if 13 <= len(digits) <= 19 and total % 10 == 0 else None


def _ip(text: str) -> str | None:
    try:
        return str(ipaddress.ip_address(text)) if re.search(r"\d", text) else None
    except ValueError:
        return None


# Each check gives the usual spelling of what it confirms, so that one value has one pseudonym. Repeats are bounded,
# so time grows only with the length of the text.
_FINDERS: dict[Kind, tuple[re.Pattern[str], Callable[[str], str | None]]] = {
    Kind.EMAIL: (re.compile(r"(?<![\w%+-])\w[\w.%+'-]{0,63}@[\w-]{1,63}(?:\.[\w-]{1,63}){1,8}"), str.lower),
    Kind.IBAN: (re.compile(r"\b[A-Z]{2}[0-9]{2}(?: ?[A-Z0-9]{4}){2,7}(?: ?[A-Z0-9]{1,3})?\b"), _iban),
    Kind.PHONE: (re.compile(r"(?<!\w)\+[1-9](?:[ .()-]{0,2}\d){7,20}"), _phone),
    Kind.CARD: (re.compile(r"(?<![\w-])[2-6]\d{3}(?:\d{9,15}|(?:[ -]\d{3,6}){2,4})\b"), _card),
    Kind.IP: (
        re.compile(
            r"(?<![\w.])(?:(?:[\da-fA-F]{0,4}:){2,7}[\da-fA-F.]{0,14}[\da-fA-F]|(?:\d{1,3}\.){3}\d{1,3})(?!\.?\w)"
        ),
        _ip,
    ),
}
_WORTH_A_LOOK = re.compile(r"[\d@]")


def replace(text: str, kinds: Container[Kind], label: Callable[[Kind, str], str]) -> str:
    """Replaces each finding with its label."""
    if not _WORTH_A_LOOK.search(text):
        return text

    def confirm(kind: Kind, match: re.Match[str]) -> str:
        # A pattern may run on into what follows, such as a card's expiry, so words are given back one by one.
        candidate = match[0]
        while candidate:
            if found := _FINDERS[kind][1](candidate):
                return label(kind, found) + match[0][len(candidate) :]
            candidate = candidate.rpartition(" ")[0]
        return match[0]

    for kind, (pattern, _) in _FINDERS.items():
        if kind in kinds:
            text = pattern.sub(partial(confirm, kind), text)
    return text
