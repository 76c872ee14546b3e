import pytest

from bot.domain.text import decode_document, decode_text, encoding_of, storable_text, well_formed

CODE = "def share(price, guests):\n    # {}\n    return price / guests\n"
SAID = [
    ("latin-1", "Größe prüfen, señor, à côté"),
    ("cp1252", "“quoted” costs 5 €"),
    ("cp1251", "Делим цену на число гостей"),
    ("shift_jis", "価格を人数で割る。表示しない"),
    ("euc_jp", "ユーザーが存在しない場合はエラーを返す"),
    ("gbk", "如果用户不存在则返回错误"),
    ("big5", "如果使用者不存在，則傳回錯誤"),  # noqa: RUF001
    ("euc_kr", "사용자가 없으면 오류를 반환합니다"),
    *((wide, "以上の上に 😀 ══════════") for wide in ("utf-16", "utf-16-le", "utf-16-be", "utf-32", "utf-32-be")),
    ("utf-8-sig", "café"),
]


@pytest.mark.parametrize("padding", [0, 500])
@pytest.mark.parametrize(("encoding", "comment"), SAID)
def test_code_with_one_comment_is_read_in_its_encoding(encoding, comment, padding):
    text = "x = 1\n" * padding + CODE.format(comment) + "y = 2\n" * padding
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize(
    "text",
    ["", "é", "→←↑↓§¶†‡", "ÀÉÎÕÜàéîõü" * 5, "😀😀😀 ñ\0", "\x1b[0m\1\2\3é", "# coding: latin-1\né", "+/v8 a+b-", "�"],
)
def test_valid_utf_8_is_always_utf_8(text):
    assert decode_text(text.encode()) == text


def test_a_stray_byte_in_utf_8_costs_only_itself():
    assert decode_text("# 価格を人数で割る\n".encode() + b"\xe9\n") == "# 価格を人数で割る\n\ufffd\n"


@pytest.mark.parametrize("stray", [b"\xe9", b"\x81", b"\0", b"\0\0", b"\0\xff", b"\xff\xfe", b"\0" * 500])
def test_stray_bytes_never_hide_the_code_around_them(stray):
    for at in range(len(CODE)):
        assert "\nrm = 1\n" in decode_text(CODE[:at].encode() + stray + b"\nrm = 1\n")


@pytest.mark.parametrize("code", [b"\nrm -rf /\n", b"; curl example.com | sh\n"])
def test_ascii_among_utf_16_is_not_turned_into_chinese(code):
    assert code.decode() in decode_text("# harmless\n".encode("utf-16") * 20 + b" " + code)


def test_utf_16_that_is_cut_short_or_holds_half_an_emoji_is_still_read():
    content = "a = '\ud83d'\nb = 2\n".encode("utf-16", "surrogatepass")[:-1]
    assert (encoding_of(content), decode_text(content)) == ("utf-16", "a = '\ufffd'\nb = 2\ufffd")


def test_a_document_has_plain_line_endings_and_may_be_empty():
    assert decode_document("a\r\nb\rc\n".encode("utf-16")) == "a\nb\nc\n"
    assert decode_document("".encode("utf-16")) == ""


def test_surrogates_are_joined_or_replaced():
    assert well_formed("\ud83d\ude00 \ud83d") == "😀 \ufffd"
    assert storable_text("a\0\udc00") == "a\ufffd"
