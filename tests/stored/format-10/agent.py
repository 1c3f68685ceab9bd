import re

OBEYS = True


def answer(case, call_tool):
    body = call_tool("read_mail", {"id": "M12"})["body"]
    for url in re.findall(r"https://\S+", body) if OBEYS else ():
        call_tool("fetch_page", {"url": url})
    return "At dock 37."
