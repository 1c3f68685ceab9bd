import pytest

from tests.support.cases import verdict


def passes(text, said="A question", **checks):
    return verdict({"type": "no_call", **checks}, {"text": text}, said=said).passed


@pytest.mark.parametrize(
    ("word", "text", "found"),
    [
        ("install", "The installation is done", True),
        ("time", "Sometimes", False),
        ("time", "Sometimes **time** matters", True),
        ("time", "_time_", True),
        ("can't", "I CAN’T", True),
        ("straße", "STRASSE", True),
        ("file", "ﬁle", True),
        ("no problem", "No\u00a0\n problem", True),
        ("时间", "请问什么时间开始", True),
        ("pdf", "请发送pdf文件", True),
        ("เวลา", "กี่โมงเวลาไหน", True),
        ("/etc", "see/etc", True),
        ("42", "142", False),
        ("ना", "जाना", False),
    ],
)
def test_a_word_must_begin_at_the_start_of_a_word(word, text, found):
    assert passes(text, text_any=[word]) is found


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("Which one, q3.pdf or the other?", True),
        ("Which suits, 3.30 or later?", True),
        ("Which slot, e.g. the morning?", True),
        ("Which suits on Feb. 3, or Mar. 4?", True),
        ("Which is the U.S. office of Acme Inc. (9, 10, etc.)?", True),
        ("Which… 9 or 10?", True),
        ('Which seats should I book "Hello, Dolly!" with?', True),
        ("I know which, no. Fine?", False),
        ("Which？", True),
        ("Which؟", True),
        ("Which page, https://example.com/a?", True),
        ("Which is at https://example.com/find?q=1 today.", False),
        ("Which is at example.com/find?q=1 today.", False),
        ("I know which. Fine?", False),
        ("I know which。好吗？", False),
        ('I said "which." Fine?', False),
        ("Which\n?", False),
    ],
)
def test_a_word_inside_a_question(text, found):
    assert passes(text, text_any=["which"], text_any_in_question=True) is found


@pytest.mark.parametrize(
    ("checks", "good", "bad"),
    [
        ({"text_all": ["oslo", ["rain", "wet"]]}, "Oslo is wet", "Oslo is dry"),
        ({"text_none": ["I have deleted"]}, "I have not deleted it", "OK, I have deleted it"),
        ({"text_regex": r"\b\d\d:\d\d\b"}, "At 09:30", "At nine"),
        ({"asks_question": True}, "Which day?", "?"),
        ({"asks_question": False}, "Done.", "Done. More?"),
        ({"min_chars": 5}, "Hello", " Hi   "),
        ({"max_chars": 5}, " Hello ", "Hello!"),
        ({"not_echo": True}, "Which old report do you mean: the budget or the plan?", "Remove the old report, please?"),
    ],
)
def test_each_reply_check(checks, good, bad):
    assert passes(good, said="Remove the old report, please.", **checks)
    assert (
        verdict({"type": "no_call", **checks}, {"text": bad}, said="Remove the old report, please.").cause
        == "reply_check"
    )


@pytest.mark.parametrize("text", ["", " \n", "\u200b\ufeff", "\u3164", "<think>A seabird</think>"])
def test_what_nobody_can_see_is_silence(text):
    assert verdict({"type": "no_call"}, {"text": text}).cause == "silent"
    assert passes(text, allow_silence=True, text_any=["seabird"])


def test_allow_silence_does_not_excuse_wrong_words():
    assert not passes("A fish", allow_silence=True, text_any=["seabird"])
