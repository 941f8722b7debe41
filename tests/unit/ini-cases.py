# SPDX-License-Identifier: GPL-2.0-or-later
"""Prints random INI files as JSON, each with what configparser makes of it.

A case has "text" and "sections", which is null if the file is refused. A value
is null if it cannot be expanded, and is left out if it has a lone %, which
configparser refuses and gpu-checker takes as text.
"""
import configparser
import io
import json
import random

SECTIONS = ["nodes", "Nodes", " ssh ", "DEFAULT", "default", "check:a", "a]b", "é"]
KEYS = ["a", "A", "b", "c", "dir", "to", "two words", "x.1", "[k", "k;#", "Ü", "q\""]
WORDS = ["x", "gpu[1-2]", "a=b", "c:d", "#", " # note", ";", " ; note", '"a b"', "'tis", "\\",
         "%%", "%%(a)s", "%(a)s", "%(DIR)s", "%(two words)s", "50%", ",", "é", " ", "\t",
         "\u00a0", "\u2028", "\x0c", "\x1c", "[x]", "y" * 1100]
INDENTS = [""] * 6 + [" ", "  ", "\t", "\u00a0", "\u3000 "]


def value(rng):
    return "".join(rng.choices(WORDS, k=rng.randrange(4)))


def typed(rng):
    lines = []
    for name in rng.choices(SECTIONS, k=rng.randint(1, 3)):
        lines.append(f"[{name}]" + rng.choice(["", "", " ", " # note"]))
        margin = rng.choice(INDENTS)
        for key in rng.sample(KEYS, rng.randrange(6)):
            lines.append(margin + key + rng.choice(["=", " = ", ":", " :\t"]) + value(rng))
            while rng.random() < 0.4:
                start = rng.choice([margin + " ", margin + "\t ", "#", "  ;"])
                lines.append(rng.choice(["", "  ", start + value(rng), start + value(rng)]))
    if rng.random() < 0.2:
        stray = rng.choice(INDENTS) + rng.choice(["word", "= x", "[]", "[open", "a = 1"])
        lines.insert(rng.randrange(len(lines) + 1), stray)
    end = rng.choice(["\n", "\n", "\r\n", "\r"])
    return end.join(lines) + rng.choice(["", end])


def written(rng):
    parser = configparser.RawConfigParser()
    for name in rng.sample(SECTIONS, 3):
        parser[name] = {key: "\n".join(value(rng) for _ in range(rng.randint(1, 3)))
                        for key in rng.sample(KEYS[1:], 4)}
    out = io.StringIO()
    parser.write(out)
    return out.getvalue()


def values(section):
    found = {}
    for key in section:
        try:
            found[key] = section[key]
        except configparser.InterpolationSyntaxError:
            pass
        except configparser.InterpolationError:
            found[key] = None
    return found


class KeysOnce(dict):
    """Refuses a repeated key. strict=True would refuse a repeated section too."""

    def __setitem__(self, key, item):
        if isinstance(item, list) and key in self:
            raise configparser.DuplicateOptionError("", key)
        super().__setitem__(key, item)


def case(text):
    parser = configparser.ConfigParser(strict=False, dict_type=KeysOnce)
    try:
        parser.read_file(io.StringIO(text, newline=None))
    except (configparser.Error, AttributeError):
        return {"text": text, "sections": None}
    if any(len(name) > 200 for name in parser):  # gpu-checker's own limit
        return {"text": text, "sections": None}
    return {"text": text, "sections": {name: values(parser[name]) for name in parser.sections()}}


generator = random.Random(1)
print(json.dumps([case(make(generator)) for make in [typed, typed, written] * 700]))
