"""Numbers in a text, in the ways that people write them."""

import functools
import re

# A list such as 1,2,3, a date or a version is several numbers.
_NUMBER = r"""(?x)
    (?:(?<![^\s(\[=$€£])-)?                                          # a sign, unlike the hyphen in 3-5
    (?: (?<!\d)(?<!\d[.,])
        (?: [1-9]\d{0,2}(?:,\d\d)*(?:[,']\d{3})+(?:\.\d+)?           # 1,250.50, 1'250 and 1,25,000
          | (?P<with_comma>(?:\d{1,3}(?:\.\d{3})+|\d+),\d\d?         # 1.250,50 and 42,5
              | [1-9]\d{0,2}\.\d{3}\.\d{3})                          # 1.250.000
        )(?![.,]?\d)
      | (?<!\d)(?<!\d\.)\d+\.\d+(?!\.?\d)
      | (?<![\w.])\.\d+
      | \d+
    )
"""
_IN_SPACED_GROUPS = r"(?<![\w.,:/#-])[1-9]\d{0,2}(?: \d{3})+(?!\d)"
# The zero of 09:30, and the space in `$ 5` or `5 %`.
_PADDING = r"(?<![\w:.,/-])0(?=\d(?!\d))|(?<=[$€£]) (?=\d)|(?<=\d) (?=%)"
_A_CURRENCY = r"\b(?:usd|eur|gbp|chf|jpy|inr|cad|aud)(?=\d)"


@functools.lru_cache(maxsize=256)
def inside_numbers(text: str, *, only_sure: bool) -> frozenset[int]:
    """The positions at which a cut would split a number. A minus or a space is not sure to be a part of one."""
    # A group such as the last of `35 000` is no number by itself.
    spaced = (found for found in re.finditer(_IN_SPACED_GROUPS, text) if not only_sure or " 0" in found[0])
    numbers = [*re.finditer(_NUMBER, text), *spaced]
    inside = (n for found in numbers for n in range(found.start() + 1, found.end()))
    return frozenset(n for n in inside if not (only_sure and text[n - 1] == "-"))


@functools.lru_cache(maxsize=256)
def with_plain_numbers(text: str) -> str:
    """With one spelling for each number: `1,250.50`, `1 250.5` and `1.250,50` all become `1250.5`."""
    joined = re.sub(_IN_SPACED_GROUPS, lambda found: found[0].replace(" ", ""), text)
    bare = re.sub(_PADDING, "", re.sub(_A_CURRENCY, r"\g<0> ", joined))
    return re.sub(_NUMBER, _plain, bare)


def _plain(number: re.Match[str]) -> str:
    point = "," if number["with_comma"] else "."
    whole, _, fraction = number[0].partition(point)
    whole = re.sub(r"[.,']", "", whole)
    if not whole.strip("-"):
        whole += "0"
    return f"{whole}.{fraction.rstrip('0')}".removesuffix(".")
