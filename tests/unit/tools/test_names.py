"""The guesses at whether a tool reads or writes."""

import pytest

from sturdy_action.tools import has_a_reading_verb, is_named_like_a_read, is_named_like_a_write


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


@pytest.mark.parametrize("name", ["faq_lookup_tool", "flight_status_tool", "customer_balance", "vinLookup"])
def test_a_name_that_ends_in_a_fact_is_a_read_but_grades_as_before(name):
    assert (is_named_like_a_read(name, strict=True), has_a_reading_verb(name)) == (True, False)


def test_no_name_of_a_write_is_taken_for_a_read():
    writes = """check_in check_out refund checkout star_repository balance_transfer status_update set_status
    status_change toggle_status adjust_balance top_up_balance sync_history clear_history save_search delete_lookup
    reset_count increment_count override_price lower_rate submit_details request_quote flag_status purge_info
    list_item_add search_index_rebuild order payment booking_tool place_order order_product schedule account_close
    rate_product post_summary email_summary share_details mark_read subscribe_list transfer_balance freeze_card
    order_cancel_tool seat_update_tool redeem_balance patch_status empty_list block_list""".split()

    assert [name for name in writes if is_named_like_a_read(name) or is_named_like_a_read(name, strict=True)] == []


@pytest.mark.parametrize(
    ("name", "description", "is_a_read"),
    [
        ("baggage_tool", "Lookup baggage allowance and fees.", True),
        ("tide_forecast", "Gets the tides.", True),
        ("flight_status", "Sets the status of a flight.", False),
        ("next_mail", "Reads the next mail and marks it as read.", False),
        ("get_note", "Gets a note. It will not send it or change the list.", True),
        ("get_note", "Does not ask first, and deletes the note.", False),
        ("get_refund", "Issues a refund.", False),
        ("get_ride", "Get a taxi. Charges the card.", False),
        ("get_refund_status", "Refund status for an order.", True),
        ("search_boats", "Performs a search.", True),
        ("ticket_status", "This tool updates the ticket's status.", False),
        ("user_info", "Overwrites the user's info.", False),
        ("taxi", "Get a taxi.", False),
        ("refund", "Looks up the order, to pay it back.", False),
        ("parcel", "Returns the parcel to its sender.", False),
    ],
)
def test_a_description_settles_what_a_name_leaves_open(name, description, is_a_read):
    assert is_named_like_a_read(name, description=description) == is_a_read
