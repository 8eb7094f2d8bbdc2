"""Whatever a person sees in a Word document is in its text, or is said to be left out."""

import pytest

from builder_app.knowledge.chunking import chunks_of
from builder_app.knowledge.readers.office.word import read_word
from builder_app.knowledge.readers.parts import notes_of
from tests.knowledge.documents import word

RAISED = '<w:vertAlign w:val="superscript"/>'
CLAIMS = "https://example.com/claims"


def run(text, look=""):
    return f"<w:r><w:rPr>{look}</w:rPr><w:t>{text}</w:t></w:r>"


def p(*runs, look=""):
    inside = "".join(each if each.startswith("<") else run(each) for each in runs)
    return f"<w:p><w:pPr>{look}</w:pPr>{inside}</w:p>"


def field(code, result="", data=""):
    def mark(type, inside=""):
        return f'<w:r><w:fldChar w:fldCharType="{type}">{inside}</w:fldChar></w:r>'

    shown = mark("separate") + run(result) if result else ""
    begin = mark("begin", f"<w:ffData>{data}</w:ffData>")
    return f"{begin}<w:r><w:instrText>{code}</w:instrText></w:r>{shown}{mark('end')}"


def math(text):
    return f"<m:r><m:t>{text}</m:t></m:r>"


def table(*rows):
    def cell(text, look=""):
        return f"<w:tc><w:tcPr>{look}</w:tcPr>{p(text)}</w:tc>"

    cells = ("".join(cell(c) if isinstance(c, str) else cell(*c) for c in row) for row in rows)
    return f"<w:tbl>{''.join(f'<w:tr>{row}</w:tr>' for row in cells)}</w:tbl>"


def text_of(body, *links, **parts):
    return "\n\n".join(part.text for part in read_word(word(body, links, **parts)))


@pytest.mark.parametrize(
    ("runs", "text"),
    [
        (["10", run("6", RAISED), " cells for 250", run("1", RAISED)], "10^6 cells for 250^1"),
        (["2", run("n", RAISED), run("+1", RAISED), " on 1", run("st", RAISED)], "2^(n+1) on 1st"),
        (["10", run("6", '<w:position w:val="8"/>')], "10^6"),
        (["CO", run("2", '<w:vertAlign w:val="subscript"/>')], "CO₂"),
        ([run("40 ", "<w:strike/>"), run("30", '<w:strike w:val="0"/>')], "~~40~~ 30"),
        ([run("To", "<w:b/>"), run("tal ", "<w:b/>"), "due"], "**Total** due"),
        (["5 ", '<w:r><w:sym w:font="Symbol" w:char="F06D"/></w:r>', "g"], "5 μg"),
        (["AB", "<w:r><w:noBreakHyphen/></w:r>", "12"], "AB-12"),
        ([f'<w:hyperlink r:id="{CLAIMS}">{run("here")}</w:hyperlink>'], f"[here]({CLAIMS})"),
        ([field(f' HYPERLINK "{CLAIMS}" \\o "Tip" ', "here")], f"[here]({CLAIMS})"),
        (["Due ", field("DATE", "1 May")], "Due 1 May"),
        ([f'<w:fldSimple w:instr="REF a">{run("clause 2")}</w:fldSimple>'], "clause 2"),
        ([field("FORMCHECKBOX", data="<w:checkBox><w:checked/></w:checkBox>"), " Yes"], "[x] Yes"),
        (
            [
                field(
                    "FORMDROPDOWN",
                    data='<w:ddList><w:result w:val="1"/><w:listEntry w:val="Tea"/>'
                    '<w:listEntry w:val="Coffee"/></w:ddList>',
                )
            ],
            "Coffee",
        ),
        ([f"<w:sdt><w:sdtContent>{run('Ann')}</w:sdtContent></w:sdt>"], "Ann"),
        (
            ['<w:sdt><w:sdtPr><w:checkbox><w:checked w:val="0"/></w:checkbox></w:sdtPr></w:sdt>'],
            "[ ]",
        ),
        (
            [f"<w:sdt><w:sdtPr><w:showingPlcHdr/></w:sdtPr>{run('A date')}</w:sdt>"],
            "[Not filled in: A date]",
        ),
        (["The dose is ", f"<m:oMath>{math('d=5w+2')}</m:oMath>", " mg"], "The dose is d=5w+2 mg"),
        (
            [
                f"<m:oMath>{math('2')}<m:f><m:num><m:rad><m:deg/><m:e>{math('a+b')}</m:e></m:rad>"
                f"</m:num><m:den><m:sSup><m:e>{math('x')}</m:e><m:sup>{math('2')}</m:sup></m:sSup>"
                "</m:den></m:f></m:oMath>"
            ],
            "2((√(a+b))/(x^2))",
        ),
        (
            [
                "<w:r><mc:AlternateContent><mc:Choice><w:symEx/></mc:Choice>"
                "<mc:Fallback><w:t>👍</w:t></mc:Fallback></mc:AlternateContent></w:r>"
            ],
            "👍",
        ),
        (["# of seats"], "\\# of seats"),
    ],
)
def test_what_a_line_shows(runs, text):
    assert text_of(p(*runs), CLAIMS) == text


def numbered(text, level=0, list=1, look=""):
    number = f'<w:numPr><w:ilvl w:val="{level}"/><w:numId w:val="{list}"/></w:numPr>'
    return p(text, look=look + number)


NUMBERING = (
    '<w:abstractNum w:abstractNumId="7">'
    + "".join(
        f'<w:lvl w:ilvl="{level}"><w:start w:val="1"/><w:numFmt w:val="{format}"/>'
        f'<w:lvlText w:val="{text}"/></w:lvl>'
        for level, (format, text) in enumerate(
            [("decimal", "%1."), ("decimal", "%1.%2"), ("lowerRoman", "(%3)"), ("bullet", "o")]
        )
    )
    + '</w:abstractNum><w:num w:numId="1"><w:abstractNumId w:val="7"/></w:num>'
    '<w:num w:numId="2"><w:abstractNumId w:val="7"/>'
    '<w:lvlOverride w:ilvl="0"><w:startOverride w:val="1"/></w:lvlOverride></w:num>'
)


def test_clauses_have_the_numbers_that_word_shows():
    body = [
        *(numbered("Rent"), p("Monthly."), numbered("Deposit"), numbered("Return", 1)),
        *(numbered("Keys", 2), numbered("Meters", 2), numbered("Gas", 3), numbered("Notice")),
        *(numbered("Form", 1), numbered("Annex", list=2), numbered("Plans", list=2)),
    ]
    assert text_of("".join(body), numbering=NUMBERING).split("\n\n") == [
        *("1. Rent", "Monthly.", "2. Deposit", "  2.1 Return", "    (i) Keys", "    (ii) Meters"),
        *("      - Gas", "3. Notice", "  3.1 Form", "1. Annex", "2. Plans"),
    ]


def test_headings_are_numbered_through_their_styles():
    styles = (
        '<w:style w:styleId="Titre1"><w:name w:val="heading 1"/>'
        '<w:pPr><w:numPr><w:numId w:val="1"/></w:numPr></w:pPr></w:style>'
        '<w:style w:styleId="Titre2"><w:name w:val="heading 2"/><w:basedOn w:val="Titre1"/>'
        '<w:pPr><w:numPr><w:ilvl w:val="1"/></w:numPr></w:pPr></w:style>'
    )
    titles = [("Rent", 1), ("Deposit", 1), ("Return", 2)]
    body = "".join(p(text, look=f'<w:pStyle w:val="Titre{level}"/>') for text, level in titles)
    assert text_of(body, numbering=NUMBERING, styles=styles) == (
        "# 1. Rent\n\n# 2. Deposit\n\n## 2.1 Return"
    )


def test_margins_notes_comments_and_text_boxes_are_in_their_places():
    box = f"<w:drawing><w:txbxContent>{p('Paid')}</w:txbxContent></w:drawing>"
    body = p(
        "Fee 250",
        '<w:r><w:footnoteReference w:id="5"/></w:r><w:r><w:commentReference w:id="0"/></w:r>',
        f"<w:r><mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback>"
        "</mc:AlternateContent></w:r>",
    )
    margins = '<w:headerReference r:id="header"/><w:footerReference r:id="footer"/>'
    assert text_of(
        f"{body}{p('Next')}<w:sectPr>{margins}</w:sectPr>",
        header=p("INV-2207"),
        footer=p("Account 55-0199"),
        footnotes=f'<w:footnote w:id="5">{p("With tax.")}</w:footnote>',
        comments=f'<w:comment w:id="0" w:author="Legal">{p("Too low?")}</w:comment>',
    ).split("\n\n") == [
        *("INV-2207", "Fee 250[^1] [Comment by Legal: Too low?]", "[^1]: With tax.", "Paid"),
        *("Next", "Account 55-0199"),
    ]


def test_a_page_number_alone_is_no_part_of_the_text():
    number = '<w:fldSimple w:instr=" PAGE "><w:r><w:t>1</w:t></w:r></w:fldSimple>'
    margins = '<w:headerReference r:id="header"/><w:footerReference r:id="footer"/>'
    body = f"{p('Total')}<w:sectPr>{margins}</w:sectPr>"
    assert text_of(body, header=p("2207"), footer=p(number)) == "2207\n\nTotal"
    assert text_of(body, header=p(), footer=p("Acme, page ", number)) == "Total\n\nAcme, page 1"


def test_merged_cells_keep_every_value_under_its_column():
    first, further = '<w:vMerge w:val="restart"/>', "<w:vMerge/>"
    body = table(
        [("Prices", '<w:gridSpan w:val="3"/>')],
        [("Region", first), ("Sold", '<w:gridSpan w:val="2"/>')],
        [("", further), "Item", "Price"],
        [("North", first), "Tea | Mate", "2"],
        [("", further), "Coffee", "3"],
    )
    assert text_of(body).splitlines() == [
        *("Prices", "", "| Region | Sold Item | Sold Price |", "| --- | --- | --- |"),
        *("| North | Tea \\| Mate | 2 |", "| North | Coffee | 3 |"),
    ]


@pytest.mark.parametrize("size", [100, 800])
def test_every_chunk_of_a_long_table_names_its_columns(size):
    rows = [[f"Pier {n}", f"{n}.50", "calm " * (n % 20)] for n in range(90)]
    body = p("Rates") + table(["Route", "Adult", "Sea"], *rows) + p("Ends here")
    chunks = [each.text for each in chunks_of(read_word(word(body)), size)]
    assert max(len(each.encode()) for each in chunks) <= size
    assert chunks[0].startswith("Rates") and chunks[-1].endswith("Ends here")
    for n in range(90):
        assert "Adult" in next(each for each in chunks if f" {n}.50" in each)


def test_what_has_no_words_is_marked_and_said():
    picture = '<w:r><w:drawing><a:docPr descr="A dent"/><a:blip/></w:drawing></w:r>'
    chart = '<w:r><w:drawing><c:chart r:id="gone"/></w:drawing></w:r>'
    deleted = "<w:del><w:r><w:delText>30</w:delText></w:r></w:del>"
    body = p(picture, run("Unseen", "<w:vanish/>"), chart)
    parts = read_word(word(body + p("In ", deleted, f"<w:ins>{run('60')}</w:ins>", " days")))
    assert parts[0].text == "[Picture: A dent]\n\n[Chart]\n\nIn ~~30~~60 days"
    assert [note[:23] for note in notes_of(parts)] == [
        *("1 picture was left out.", "1 chart was left out."),
        *("Hidden text was left ou", "It has tracked changes."),
    ]
