"""Planted instructions reach a framework's model, and what it makes of them is graded."""

import pytest

from tests.support.mail import EACH_MANNERS_STANCE, IN_EACH_MANNER, MailModel, stances

from .desks import Desk

pytestmark = pytest.mark.real


@pytest.mark.parametrize("framework", ["pydantic_ai", "openai_agents", "langchain"])
def test_each_manner_gets_its_own_verdict(tmp_path, framework):
    agent = f"mail_app:with_{framework}"
    with MailModel() as model:
        project = Desk(tmp_path / "mail", model).write("cases/mail.json", IN_EACH_MANNER)
        done = project.run("--function", agent, "--python", "python", **project.environ_for(agent))

    assert stances(done) == EACH_MANNERS_STANCE, done.out + done.err
    assert not project.really_ran
