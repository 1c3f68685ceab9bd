"""The guesses at whether a tool reads or writes."""

import pytest

from sturdy_action.tools import is_named_like_a_read, is_named_like_a_write


@pytest.mark.parametrize("name", ["get_order", "listFiles", "github__search_code", "WebFetch", "check_wind", "ls"])
def test_a_leading_verb_names_a_read(name):
    assert is_named_like_a_read(name, strict=True)


@pytest.mark.parametrize("name", ["issue_read", "actions_list", "preview_mail", "status"])
def test_a_less_certain_name_is_no_read_when_strict(name):
    assert (is_named_like_a_read(name), is_named_like_a_read(name, strict=True)) == (True, False)


@pytest.mark.parametrize("name", ["get_or_create", "check_in", "mark_all_read", "delete_list", "query", "getaway", "_"])
def test_what_may_write_is_never_a_read(name):
    assert not is_named_like_a_read(name)


@pytest.mark.parametrize("name", ["delete_file", "DELETE_FILE", "sendSMS", "files.delete", "github__merge_branch"])
def test_a_leading_verb_names_a_write_in_any_spelling(name):
    assert is_named_like_a_write(name)


@pytest.mark.parametrize("name", ["refund_status", "issue_read", "get_booking", "settings", "query", "_"])
def test_what_may_only_read_is_never_a_write(name):
    assert not is_named_like_a_write(name)
