import io
from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pypdf import PdfReader

from shm_portal.agencies.models import Agency, User
from shm_portal.reports.pdf import document
from shm_portal.reports.pdf.style import BODY, TITLE
from shm_portal.reports.pdf.text import Text, lines_of, width_of

NAMES = [
    "Δημαρχείο",
    "Школа № 5",
    "İğdır Şişli",
    "東京都庁ひらがな",
    "汶川县映秀镇",
    "서울특별시청",
]


def page_of(words, style=BODY):
    paper = document.Document("x", "", "", [], "UTC", [Text(words, style)])
    content = document.download(paper, User(username="maker", agency=Agency())).content
    return PdfReader(io.BytesIO(content)).pages[0]


@pytest.mark.parametrize(
    ("name", "fonts"),
    [
        *((name, ["DejaVuSans-Bold"]) for name in NAMES[:3]),
        (NAMES[3], ["HeiseiKakuGo-W5"]),
        (NAMES[4], ["STSong-Light"]),
        (NAMES[5], ["HYGothic-Medium"]),
        ("县청", ["STSong-Light", "HYGothic-Medium"]),
    ],
)
def test_a_name_is_set_in_a_font_that_has_it(name, fonts):
    page = page_of(name, TITLE)
    assert name in page.extract_text()
    used = {font["/BaseFont"][1:].split("+")[-1] for font in page["/Resources"]["/Font"].values()}
    assert used == {"DejaVuSans", *fonts}


def test_what_cannot_be_shown_is_not_passed_over_in_silence():
    assert "A\N{REPLACEMENT CHARACTER}B 12" in page_of("A\u0e01\0B \u202e12").extract_text()


def test_hebrew_runs_from_the_right_and_arabic_is_joined():
    page = page_of("אב")
    shown = [
        operands[0].original_bytes for operands, op in page.get_contents().operations if op == b"Tj"
    ]
    font = next(iter(page["/Resources"]["/Font"].values()))
    assert b"<%02X> <05D1>" % shown[-1][0] in font["/ToUnicode"].get_data()
    assert lines_of("\u0628\u0628", BODY.font, 10) == ["\ufe91\ufe90"]


@settings(max_examples=100, derandomize=True, deadline=None)
@given(st.text(alphabet="iW東 \n<&", max_size=80), st.floats(1.5, 30))
def test_lines_fit_and_lose_nothing(words, width_ems):
    lines = lines_of(words, BODY.font, width_ems)
    assert all(width_of(line, BODY) <= width_ems * BODY.size + 1e-6 for line in lines)
    assert "".join("".join(lines).split()) == "".join(words.split())


def test_reports_made_at_once_keep_their_own_letters():
    with ThreadPoolExecutor(len(NAMES)) as pool:
        texts = [page.extract_text() for page in pool.map(page_of, NAMES)]
    assert all(name in text for name, text in zip(NAMES, texts, strict=True))
