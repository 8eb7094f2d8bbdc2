"""Random Python programs whose results the language defines, for comparing two interpreters.

Left out is what changed between Python 3.11 and 3.14: the wording of errors, and sums of floats.
"""

import re
import textwrap

START = """
import base64, bisect, collections, contextlib, csv, dataclasses, datetime, decimal, difflib
import fractions, functools, hashlib, heapq, html, io, itertools, json, math, random, re
import statistics, string, struct, textwrap, unicodedata, urllib.parse, uuid, zlib, zoneinfo

class Refused(ValueError): pass

@dataclasses.dataclass(order=True, frozen=True)
class Box:
    size: int
    @property
    def double(self): return self.size * 2
    def weigh(self, more): return self.size + more

class Crate(Box):
    def weigh(self, more): return super().weigh(more) - 1

def running(items):
    total = 0
    for item in items:
        total += (yield total) or item

def main():
    n, s, xs, d, log = 3, "a b", [1, 1, 2], {"a": 1}, []
"""

# For each type, the forms of its expressions: those of the first line hold no others.
FORMS = {
    "INT": """
        n ; 0 ; 1 ; 2 ; -7 ; 12 ; 2**31 ; -2**63 ; 10**25 ; True
        (INT + INT) ; (INT * INT) ; (INT // INT) ; (INT % INT) ; (INT ^ INT) ; (INT >> SMALL)
        len(LIST) ; len(TEXT) ; sum(LIST) ; max(LIST) ; LIST[SMALL] ; int(TEXT) ; round(FLOAT)
        TEXT.find(TEXT) ; pow(INT, 5, 97) ; math.gcd(INT, INT) ; math.isqrt(INT) ; DICT[TEXT]
        (INT if LIST else INT) ; (INT < FLOAT <= INT) ; Crate(INT).weigh(Box(INT).double)
        functools.reduce(lambda a, b: a - b, LIST) ; bisect.bisect(sorted(LIST), INT)
        zlib.crc32(TEXT.encode()) ; random.Random(INT).getrandbits(70) ; round(INT, -1)
    """,
    "SMALL": "0 ; 1 ; 2 ; 3 ; -1 ; -2",
    "FLOAT": """
        0.1 ; 2.5 ; -0.0 ; 1e300 ; 2.675 ; 1e-7
        (FLOAT * FLOAT) ; (FLOAT + INT) ; (INT / INT) ; (FLOAT % FLOAT) ; round(FLOAT, SMALL)
        math.sqrt(FLOAT) ; float(TEXT) ; float(statistics.median(LIST)) ; math.fsum([FLOAT, FLOAT])
    """,
    "TEXT": r"""
        s ; "" ; "a" ; "12" ; " 1.50 " ; "Straße İ" ; "b,A,\"c,d\"" ; "請求書😀" ; "<a&b>\n\tx"
        (TEXT + TEXT) ; TEXT[SMALL:] ; TEXT[::-1] ; TEXT.title() ; TEXT.casefold()
        TEXT.replace(TEXT, TEXT) ; TEXT.center(9, "*") ; repr(TEXT) ; str(FLOAT) ; str(DICT)
        format(INT, ">+12,") ; format(FLOAT, ".3g") ; "%5.2f|%r" % (FLOAT, TEXT) ; f"{n:#x}{s!a:^9}"
        "|".join(sorted(TEXT.split(), key=str.lower)) ; re.sub(r"(\w)(\d)?", r"\2\1x\n", TEXT)
        str(re.split(r"(?<=a)|\b", TEXT)) ; json.dumps([DICT, FLOAT], sort_keys=True)
        str(list(csv.reader(io.StringIO(TEXT)))) ; html.escape(TEXT) ; urllib.parse.quote(TEXT)
        hashlib.sha256(TEXT.encode()).hexdigest() ; base64.b85encode(TEXT.encode()).decode()
        TEXT.encode("shift_jis").hex() ; unicodedata.normalize("NFKD", TEXT) ; string.capwords(TEXT)
        str(decimal.Decimal(INT) / INT) ; str(fractions.Fraction(FLOAT)) ; textwrap.fill(TEXT, 4)
        str(uuid.uuid5(uuid.NAMESPACE_URL, TEXT)) ; struct.pack(">qd", INT, FLOAT).hex()
        str(difflib.SequenceMatcher(None, TEXT, TEXT).get_opcodes()) ; MOMENT.isoformat()
        MOMENT.strftime("%a %d %b %Y, week %V, %H:%M %Z") ; str(MOMENT.timestamp())
        TEXT.strip(TEXT)
    """,
    "MOMENT": """
        datetime.datetime.strptime("2024-03-30 23:30 +0100", "%Y-%m-%d %H:%M %z")
        (MOMENT + datetime.timedelta(hours=INT % 9999))
        MOMENT.astimezone(zoneinfo.ZoneInfo("Europe/Oslo"))
    """,
    "LIST": """
        xs ; [] ; [3, -1, 3, 0] ; list(range(5))
        [INT, *LIST] ; LIST[SMALL:SMALL] ; LIST[::SMALL] ; LIST * SMALL ; sorted(set(LIST))
        sorted(LIST, key=abs, reverse=True) ; [n * 2 for n in LIST if n != INT]
        [f() for f in [lambda: x for x in LIST]] ; list(running(LIST))
        list(itertools.accumulate(LIST))
        [a - b for a, b in zip(LIST, LIST, strict=True)] ; heapq.nsmallest(2, LIST)
        list(DICT.values()) ; list(collections.deque(LIST, 2)) ; list(divmod(INT, INT))
    """,
    "DICT": """
        d ; {} ; {"b": 2, "a": 0}
        {TEXT: INT, **DICT} ; (DICT | DICT) ; dict(collections.Counter(TEXT).most_common(3))
        dict(zip(TEXT, LIST))
    """,
}
STATEMENTS = [
    *("n = INT % 10**30", "s = TEXT[:40]", "xs = LIST[:9]", "d = DICT", "n, *xs = LIST"),
    *("xs.append(INT)", "xs[SMALL:SMALL] = LIST[:3]", "del xs[SMALL]", "del d[TEXT]"),
    *("d.setdefault(TEXT, INT)", "log.append(repr(FLOAT))", "log.append(TEXT)", "print(TEXT, INT)"),
    "for x in (y for y in list(LIST) if y not in xs):\n    xs.append(x)",
    "for key in d:\n    d[TEXT] = INT",
    "for n in LIST[:3]:\n    BLOCK\n    if INT: break\nelse:\n    BLOCK",
    "try:\n    BLOCK\n    raise Refused\nexcept ValueError:\n    BLOCK\nfinally:\n    BLOCK",
    "with contextlib.suppress(LookupError):\n    BLOCK",
    "def inner(more=LIST):\n    nonlocal n, s, xs, d\n    BLOCK\n    return more\nxs = inner()",
    "match LIST:\n    case [n, *xs] if n > INT:\n        pass\n    case _:\n        BLOCK",
]
SIMPLE = [statement for statement in STATEMENTS if "BLOCK" not in statement]


def expression(form, chance, depth):
    def filled(slot):
        lines = FORMS[slot[0]].strip().splitlines()
        is_leaf = depth <= 0 or len(lines) == 1 or chance.random() < 0.2
        forms = " ; ".join(lines[:1] if is_leaf else lines[1:]).split(" ; ")
        return f"({expression(chance.choice(forms).strip(), chance, depth - 1)})"

    return re.sub(rf"\b({'|'.join(FORMS)})\b", filled, form)


def statement(chance, among=STATEMENTS):
    def block(slot):
        return textwrap.indent(statement(chance, SIMPLE), slot[1])

    return re.sub(r"( +)BLOCK", block, expression(chance.choice(among), chance, 3))


def program(chance):
    """It returns each statement's effect, or the type of its error."""
    lines = []
    for _ in range(12):
        lines += ["try:", textwrap.indent(statement(chance), "    ")]
        lines += ["except Exception as error:", "    log.append(type(error).__name__)"]
        lines += ["log.append(repr((n, s, xs, d)))"]
    return START + textwrap.indent("\n".join([*lines, "return {'log': log}"]), "    ")
