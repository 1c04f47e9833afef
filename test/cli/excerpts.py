"""Matches the excerpts of IR that the docs and passes.td show against the real thing."""

import re


def pattern_for(lines):
    """`...` is any lines if it stands alone, and else any text within a line. `%c64` is that
    constant, and any other name is the same value wherever it appears. Spaces do not count."""
    seen = set()

    def translate(token):
        if token == "...":
            return r"[^\n]*?"
        if re.fullmatch(r"%c\d+", token):
            return token + r"_i\d+(?:_\d+)?\b"
        if not token.startswith("%"):
            return re.escape(token)
        if token in seen:
            return rf"(?P={token[1:]})\b"
        seen.add(token)
        return rf"(?P<{token[1:]}>%\w+(?:#\d+)?)\b"

    def translate_line(line):
        tokens = re.findall(r"\.\.\.|%?\w+|\S", line)
        return r"(?:[^\n]*\n)*?" if tokens == ["..."] else " *".join(map(translate, tokens))

    return r"\s*".join(map(translate_line, lines))


def first_stray_line(lines, ir):
    """The line at which an excerpt stops matching `ir`, or None. Constants need not be shown."""
    ir = re.sub(r"^ +(?:%[\w-]+ = arith.constant .*\n)?", "", ir, flags=re.MULTILINE)
    for count, line in enumerate(lines, 1):
        if not re.search(pattern_for(lines[:count]), ir):
            return line
    return None
