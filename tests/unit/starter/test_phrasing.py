"""A drafted message asks for one thing, in the first person."""

import pytest

from sturdy_action.starter.phrasing import action_of


@pytest.mark.parametrize(
    ("name", "description", "action"),
    [
        ("cancel_order", "Cancels an existing order.", "cancel the order"),
        ("set_colour", "Set or remove the colour of a label.", "set the colour of a label"),
        ("add_note", "Add a note and/or tag to a ticket.", "add a note to a ticket"),
        ("open_ticket", "Open a ticket with a title and optional body.", "open a ticket"),
        ("get_clubs", "Get the clubs the user is a member of.", "get the clubs I am a member of"),
        ("copy_board", "Copy a board to your workspace.", "copy a board to my workspace"),
        ("delete_board", "Delete a board after the user confirms its name.", "delete a board"),
        ("submit_report", "Create and/or submit, delete a report.", "submit the report"),
        ("rent_kayak", "Rents a kayak.", "rent a kayak"),
        ("rent_kayak", "Rents\u00a0a kayak.", "rent a kayak"),
        ("water", "Irrigate the garden.", "irrigate the garden"),
        ("get_rate", "Get the U.S. interest rate.", "get the U.S. interest rate"),
        ("frobnicate", "Given a number, it does its thing.", None),
        ("book_room", "", "book a room"),
        ("browser_hover", "Hover over element on page", "hover over element on page"),
        ("faq_tool", "Lookup frequently asked questions.", "look up frequently asked questions"),
        ("cube", "Calculate the cube of a given number.", "calculate the cube of the number"),
        ("run_pipeline_tool", "", None),
        ("frobnicate", "Use the frobnicate tool.", None),
    ],
)
def test_a_description_becomes_a_request(name, description, action):
    assert action_of({"name": name, "description": description}) == action


def test_a_read_is_not_asked_for_by_a_noun_that_looks_like_an_order():
    tool = {"name": "get_refund_status", "description": "Refund status for an order."}

    assert action_of(tool, is_a_read=True) == "get the refund status"
