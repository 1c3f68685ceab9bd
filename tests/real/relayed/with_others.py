import json
import os

import aiohttp
import requests
import shop
from google import genai


def _chat(case):
    messages = [{"role": "system", "content": shop.prompt(case["context"]["tier"])}, *case["messages"]]
    return os.environ["OPENAI_BASE_URL"] + "/chat/completions", {"model": "small", "messages": messages}


def by_requests(case):
    url, body = _chat(case)
    return requests.post(url, json=body).json()


async def by_aiohttp(case):
    url, body = _chat(case)
    async with aiohttp.ClientSession() as session, session.post(url, data=json.dumps(body)) as response:
        return await response.json()


def _gemini_request(case):
    config = {"system_instruction": shop.prompt(case["context"]["tier"])}
    return {"model": "small", "contents": case["messages"][0]["content"], "config": config}


def gemini(case):
    with genai.Client() as client:
        return client.models.generate_content(**_gemini_request(case)).text


async def gemini_stream(case):
    async with genai.Client().aio as client:
        return "".join(
            [chunk.text async for chunk in await client.models.generate_content_stream(**_gemini_request(case))]
        )
