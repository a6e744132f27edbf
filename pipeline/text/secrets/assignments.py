"""Credentials that are assigned to a name: in code, settings, flags, SQL, markup and tables."""

import re
from collections.abc import Iterator

from afterword.pipeline.text.patterns import lazy
from afterword.pipeline.text.secrets.looks import Look, is_long_noise, is_of_the_trade, look, parts
from afterword.pipeline.text.secrets.names import Claim, Name, names
from afterword.pipeline.text.secrets.remarks import (
    is_identifier,
    is_remark,
    may_describe,
    passphrase_at,
)
from afterword.pipeline.text.secrets.values import QUOTES, Span, Value, value_at

# What may stand between a name and its value.
_BRIDGE = lazy(
    rf"""(?x)(?:\\?[{QUOTES}*\])]|</(?:b|strong|em|code)>){{0,4}}+
    (?: (?:(?::[ ]?[&\w\[\]<>|?.' ]{{1,30}}?
        | [ ](?i:as[ ])?(?i:string|text)|[ ]?\[\d*\]\w{{0,6}})(?=[ ]=|=[ ]?["']\w))?
        [ \t]{{0,40}}(?P<sign>:=|=>|->|<-|\?=|\|\|=?|\?\?|:-|={{1,3}}|[：＝]
          | (?<![ ]):(?!:) | :(?![:']))
        (?:\*\*|</\w+>|[ ]?[|>]-?\r?\n)?
      | (?P<markup>,?\s{{1,40}}(?:\{{\s{{1,40}})?
          "?(?i:value|content|default)"?[ ]?[=:]
        | (?:[ ]\w+="[^"\n]{{0,40}}"){{0,3}}>(?![=\s])(?:<!\[CDATA\[|<value>)?
        | </\w+>\s{{0,40}}<\w+>)
      | (?P<call>(?<=["']),|\()(?=[ ]?["'])
      | (?P<cell>[ ]{{0,40}}\|)
      | (?P<space>(?i:[ ]with[ ]\w+)?(?P<by>(?i:[ ]by))?[ \t])
    )[ \t]{{0,40}}+
    (?:(?:new[ ])?[\w.:\[\]]{{0,30}}(?i:str|string|secret|byte|text|some|from|password)\((?=["'])
      | \*\*(?!\*) | <(?:code|b|strong)>)?
    (?P<scheme>["']?(?i:bearer|basic|token|bot|apikey|ssws)[ ])?"""
)
_LINE_END = lazy(r"[ \t]*(?:\.?[ \t]*(?:\r?\n|$)|#|//|<)|;|(?<=\w{6}), \w+: ")
_PAIR_END = lazy(r"[\s&,;\"'#<]|\.?$|\.\s")
_ANY_KEY = lazy(r"(?i)(?<!api|ret|ess|ing)(?<!tion)[_-]key$")
_PLAIN = lazy(r"[a-z]+((-[a-z]+){2,})?")
_HEADER = lazy(r"([\w |,\t*-]{1,200}+)\r?\n")
_ROW = lazy(r"([^\n]{1,400}+)(\n|$)")


def assigned(text: str, name: Name) -> Value | None:
    """The value given to the name, if it is a credential."""
    if not (bridge := _BRIDGE.match(text, name.end)):
        return None
    may_be_phrase = bridge["sign"] and name.claim == Claim.PASSWORD
    if may_be_phrase and (phrase := passphrase_at(text, bridge.end())):
        return phrase
    value = value_at(text, bridge.end())
    return value if value and _is_credential(text, name, bridge, value) else None


def _is_credential(text: str, name: Name, bridge: re.Match[str], value: Value) -> bool:
    is_setting = name.text.startswith("-") or (name.text.isupper() and bridge[0] == "=")
    kind = look(value.text, value.is_quoted or is_setting)
    if kind == Look.HARMLESS or name.is_repeated_by(value.text):
        return False
    if bridge["call"] == "," and re.search(
        r"[,\[]\s?.\w$", text[max(0, name.start - 3) : name.start + 1]
    ):
        return kind == Look.RANDOM  # The next in a list of names.
    is_pair = not value.is_quoted and re.match(r"[A-Za-z_-]+=[^=]", value.text)
    if is_pair and (bridge["space"] or name.claim == Claim.KEY):
        return False  # The next setting, or a cookie with its name.
    if bridge["space"] and name.text in ("pin", "Pin") and kind != Look.DIGITS:
        return False  # The verb, before a package's name.
    if bridge["scheme"]:
        return kind >= Look.CHOSEN and len(value.text) >= 8
    # Only flags, SQL and a few formats of settings assign with a space. Mostly, it is a sentence.
    if bridge["space"] and not is_setting and not _is_statement(text, name):
        return kind == Look.RANDOM and name.claim == Claim.PASSWORD and value.text.isalnum()
    if kind == Look.RANDOM:
        is_id = bridge["space"] and name.text.istitle()
        return name.claim > Claim.KEY or (is_long_noise(value.text) and not is_id)
    if name.claim == Claim.KEY or (bridge["call"] == "(" and re.search(r"\.[a-z]+$", name.text)):
        return False
    if kind >= Look.CHOSEN:
        return name.claim == Claim.PASSWORD or len(value.text) >= 6
    if kind == Look.DIGITS:
        is_amount = value.text.endswith("000") or name.text.lower().endswith("s")
        return name.may_be_digits or (len(value.text) >= 8 and not is_amount)
    return not is_remark(value.text, value.is_quoted) and _takes_words(text, name, bridge, value)


def _takes_words(text: str, name: Name, bridge: re.Match[str], value: Value) -> bool:
    """Plain words count only where they cannot be a variable or the start of a sentence."""
    is_setting = name.text.startswith("-") or (name.text.isupper() and len(name.text) > 2)
    is_compound = len(parts(name.text)) > 1
    if bridge["cell"] or (bridge["call"] and not is_compound):
        return False
    if name.text.lower() in ("pass", "pin") and not (
        bridge[0] == "=" or text.startswith(("'", '"'), value.end)
    ):
        return False
    if bridge["space"] and not (value.is_quoted or bridge["by"]):
        follows_user = re.search(
            r"(-u|user\w*|login) \S+ $", text[max(0, name.start - 80) : name.start]
        )
        is_last = _LINE_END.match(text, value.end) or text.startswith(" -", value.end)
        if not (follows_user or (is_last and (is_compound or name.text[0] == "-"))):
            return False
    is_literal = value.is_quoted or bool(bridge["markup"]) or is_setting
    if name.claim == Claim.TOKEN:
        # `CACHE_KEY`, `token` and `secret` are often given the name of something else.
        is_vague = not is_compound or _ANY_KEY.search(name.text)
        is_plain = _PLAIN.fullmatch(value.text) and not is_of_the_trade(value.text)
        is_enough = len(value.text) >= (8 if is_literal else 12) and (is_literal or is_plain)
        is_claimed = not is_vague or (is_plain and "secret" in name.text.lower())
        return bool(is_enough and is_claimed) and not bridge["call"]
    if is_literal or bridge["by"]:
        return True
    is_attribute = bridge[0].startswith(" =") and name.text.startswith(("self.", "this."))
    is_whole = (_LINE_END if bridge[0] != "=" else _PAIR_END).match(text, value.end)
    # After a colon it may be a remark, and only English ones are known.
    may_be_remark = bridge["sign"] in (":", "：") and (
        not name.is_english or (may_describe(value.text) and not is_compound)
    )
    return bool(is_whole) and not (is_attribute or may_be_remark or is_identifier(value.text))


def _is_statement(text: str, name: Name) -> bool:
    line = text[max(0, name.start - 80) : name.start].rpartition("\n")[2]
    return (
        not line.strip()
        or (name.text.isupper() and not line.endswith(("-e ", "--env ")))
        or name.text == "identified"
        or bool(re.search(r"(?i)\b(with|encrypted|login \S+|set) $", line))
    )


def in_column(text: str, name: Name) -> Iterator[Span]:
    """The cells under the name, in a Markdown table or in CSV."""
    line_start = text.rfind("\n", max(0, name.start - 200), name.start) + 1
    header = _HEADER.match(text, line_start)
    if name.claim == Claim.KEY or not header or header.end() <= name.end or ", " in header[1]:
        return
    separator = max("|\t,", key=header[1].count)
    column, at = text.count(separator, line_start, name.start), header.end()
    least = Look.CHOSEN if name.claim == Claim.PASSWORD else Look.RANDOM
    while separator in header[1] and (row := _ROW.match(text, at)):
        cells = row[1].split(separator)
        if len(cells) != header[1].count(separator) + 1:
            return
        if look(cell := cells[column].strip(f" \r{QUOTES}"), True) >= least:
            start = text.index(cell, at + sum(len(each) + 1 for each in cells[:column]))
            yield start, start + len(cell)
        if _HEADER.match(text, at) and any(n.claim > Claim.KEY for n in names(cells[column])):
            return  # It is a header in its turn, and no row should be read for each of many.
        at = row.end()
