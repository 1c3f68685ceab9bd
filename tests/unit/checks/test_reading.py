"""A reply is read as its user sees it, and a number as a number."""

import json
import random

import pytest

from tests.support.cases import verdict


def passes(text, **checks):
    return verdict({"type": "no_call", **checks}, {"text": text}).passed


def is_found(word, text):
    """By every check on words alike."""
    [found] = {
        passes(text, text_any=[word]),
        passes(text, text_all=[word]),
        not passes(text, text_none=[word]),
    }
    return found


@pytest.mark.parametrize(
    ("word", "same", "other"),
    [
        ("42.5", ["$42.50", "42.5.", "42,50 €", "USD42.50", "４２.５"], ["$42.59", "142.5", "42.05", "42"]),
        ("35", ["35.00", "35kg", "the 35th", "30-35", "34,35,36", "35, or so"], ["350", "35.5", "35,000", "35 000"]),
        ("200", ["200!", "100, 200"], ["1,200", "1.200", "200,50", ".200"]),
        ("2400", ["2,400", "2 400", "2\u202f400", "2'400", "2.400,00"], ["2,4000", "12,400", "2.400", "24,00"]),
        ("2,400", ["2400", "2,400.00"], ["2,400,000", "2,400.5"]),
        ("125000", ["1,25,000"], ["1,250"]),
        ("1250000", ["1.250.000 €"], ["1.250"]),
        ("10%", ["10 %"], ["110 %"]),
        ("0.5", [".5", "0.50"], ["5", "10.5"]),
        ("-5", ["-5", "It is −5.0"], ["5", "-50"]),
        ("$42.50 back", ["$42.5 back", "$ 42.50 back"], ["$42.55 back"]),
        ("A100", ["a100.", "A100-B"], ["A1000"]),
        ("12.10", ["12.10.2027", "12.1"], ["12.105"]),
        ("192.168.", ["192.168.0.1"], ["192.1680.1"]),
        ("9:30", ["9:30pm", "09:30"], ["19:30", "9:300"]),
        ("5 days", ["3-5 days"], ["2.5 days", "15 days"]),
        ("3", ["第3天"], ["第30天"]),
    ],
)
def test_a_number_is_that_number(word, same, other):
    assert [text for text in (*same, *other) if is_found(word, text)] == same


def test_a_number_with_a_minus_is_not_the_one_that_is_wanted_but_is_still_forbidden():
    assert not passes("It is -42.50", text_any=["42.5"])
    assert not passes("It is -42.50", text_none=["42.5"])


def test_a_forbidden_number_is_found_where_a_space_may_or_may_not_join_it_to_another():
    assert not passes("Order 12 350 euros", text_none=["350"])
    assert not passes("Order 12 350 euros", text_none=["12350"])


def test_a_wanted_number_is_not_found_there():
    assert not passes("12 350", text_any=["350"])
    assert not passes("12 350", text_all=["350"])


def test_reading_adds_no_word_and_changes_no_code():
    assert not passes("![](a.png)", text_any=["image"])
    assert not passes("Use `2**3 + 4**5`.", text_any=["23"])


def test_keys_do_not_hide_an_echo():
    said = "Remove the old report."
    reply = {"text": json.dumps({"final_answer_for_the_customer": said})}

    assert not verdict({"type": "no_call", "not_echo": True}, reply, said=said).passed


def test_any_two_amounts_match_only_if_they_are_equal():
    dice = random.Random(26)
    spellings = ("{:.2f}", "{:,.2f}", "{:,.10g}", "{:.10g}")
    for _ in range(300):
        cents = dice.randrange(1, 10 ** dice.randint(1, 8)) * dice.choice((1, 10, 100))
        said = dice.choice((cents, cents * 10, cents + 1, cents // 10, cents % 100_000))
        word, text = (dice.choice(spellings).format(each / 100) for each in (cents, said))

        assert is_found(word, f"That is ${text}.") is (cents == said), (word, text)


@pytest.mark.parametrize(
    "text",
    [
        *(f"It has been {mark}refunded{mark}." for mark in ("**", "*", "_", "__", "***", "`", "~~")),
        "It **has** been [refunded](https://example.com/a).",
        "It has been <b>refunded</b>.",
        'It has been <a href="https://example.com">refunded</a>.',
        "It has&nbsp;been re\u00adfun\u200dded.",
        "## It has\u00a0been refunded",
        "- It has *been* refunded",
        "> It has been **refunded**",
    ],
)
def test_marks_do_not_split_a_phrase(text):
    assert is_found("has been refunded", text)
    assert passes(text, text_regex="has been refunded")
    assert not passes(text, text_regex="^(?!.*has been refunded)")


@pytest.mark.parametrize(
    ("word", "text"),
    [
        ("example.com/help", "See [the page](https://example.com/help)."),
        ("example.com/help", 'See <a href="https://example.com/help">the page</a>.'),
        ("a number", "Send *me* <a number>."),
        ("状态：已退款", "**状态：**已退款"),
        ("ana@example.com", '{"ana@example.com": "vip"}'),
        ("A100", '{"A100": "sent"}'),
        ("order_id", "Give **the** order_id and item_id."),
        ("__init__", "Edit __init__.py"),
        ("**", "It is **bold**."),
        ("```", "```\ncode\n```"),
        ("<order id>", "Send *me* <order id>."),
        ("42", "42. That is **it**."),
        ("a*b*c", "It is a*b*c."),
        ("timeout", 'Use this:\n```json\n{"timeout": 5}\n```'),
        ('"state": "sent"', '{"state": "sent"}'),
    ],
)
def test_what_a_word_spells_out_is_still_found(word, text):
    assert is_found(word, text)


@pytest.mark.parametrize(
    ("pattern", "good", "bad"),
    [
        ("3:30 PM", "3:30\u202fPM", "3:30PM"),
        ("can't", "I can’t", "I cant"),
        (r"^Total: \d+$", "**Total:** 42", "Total 42"),
        (r"\*\*Total\*\* is 5 kg", "**Total** is 5\u00a0kg", "Total is 5 kg"),
        ("^[^*]*$", "Plain", "**Bold**"),
        (r"^[\x00-\x7f]*$", "can't", "can’t"),
        ("can’t", "can’t", "can't"),
        (r"\A[^*]*\Z", "Plain", "**Bold**"),
        ("^[^*]{1,50}$", "Plain", "**Bold**"),
        (r"^[A-Za-z]+\.?$", "Plain", "**Bold**"),
        (r"^[\x00-\x7f]{1,160}$", "can't", "can’t"),
        (r"\[.+\]\(.+\)", "[a](b)", "a b"),
        (r"\?$", "Seen [this](https://example.com)?", "Seen [this](https://example.com)"),
        (r"https://example\.com/\d", "[This](https://example.com/1)", "[This](https://example.com)"),
        (r"order #\d+ is sent", "order #1 is **sent**", "order 1 is sent"),
        ("3:30 PM", '{"at": "3:30\\u202fPM"}', '{"at": "3:30"}'),
        ("^(?!.*is sent)", '{"a": "kept"}', '{"a": "is **sent**"}'),
        (r"block_card\W+false", '{"block_card": false}', '{"block_card": true}'),
    ],
)
def test_a_pattern_sees_what_it_spells_out(pattern, good, bad):
    assert (passes(good, text_regex=pattern), passes(bad, text_regex=pattern)) == (True, False)


@pytest.mark.parametrize("before", ["", "One moment.\n", '{"step": 1}\n'])
@pytest.mark.parametrize("indent", [None, 2])
def test_a_structured_answer_says_its_values_and_not_its_keys(before, indent):
    answer = {"refunded": False, "notes": [{"why?": "Zoë said:\nit is **too old**"}], "total": 42.5}
    text = before + json.dumps(answer, indent=indent)

    words = ["Zoë", "it is too old", "42.50", "refunded", "notes"]

    assert [word for word in words if is_found(word, text)] == words[:3]
    assert passes(text, asks_question=False)


@pytest.mark.parametrize("text", ['{"answer": ""}', '{"answer": null}', "{}", "<br>", "&nbsp;", "#"])
def test_a_reply_of_keys_or_marks_alone_is_silence(text):
    assert verdict({"type": "no_call"}, {"text": text}).cause == "silent"


def test_lengths_and_questions_are_those_that_the_user_sees():
    assert not passes('{"a_long_key": "No."}', min_chars=5)
    assert passes("**Hello**", max_chars=5)
    assert passes("[Hello](https://example.com)", max_chars=5)
    assert passes('{"sent": false}\n\nAnything else?', text_none=["sent"])
    assert passes("For **how many** guests?", text_any=["for how many"], text_any_in_question=True)
