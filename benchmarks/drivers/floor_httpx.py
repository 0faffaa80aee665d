"""The floor: the clock-tool conversation over bare httpx, one client a worker, nothing logged."""

import argparse
import asyncio
import json
import ssl
from collections.abc import Iterator
from datetime import UTC, datetime

import httpx

CLOCK = {"name": "get_current_timestamp", "parameters": {"type": "object", "properties": {}}}


async def complete(client, messages: list[dict], stream: bool) -> dict:
    tools = [{"type": "function", "function": CLOCK}]
    body = {"model": "mock", "messages": messages, "tools": tools, "stream": stream}
    if not stream:
        response = await client.post("chat/completions", json=body)
        return response.raise_for_status().json()["choices"][0]["message"]
    message = {"role": "assistant", "content": "", "tool_calls": []}
    async with client.stream("POST", "chat/completions", json=body) as response:
        # Read past [DONE] to the end of the body, or the connection is not reused.
        async for line in response.raise_for_status().aiter_lines():
            if line.startswith("data: {"):
                delta = json.loads(line.removeprefix("data: "))["choices"][0]["delta"]
                message["content"] += delta.get("content", "")
                message["tool_calls"] += delta.get("tool_calls", [])
    return message


async def work(client, samples: Iterator[int], stream: bool) -> int:
    correct = 0
    for _ in samples:
        now = datetime.now(UTC)
        messages = [{"role": "user", "content": "What day is it?"}]
        reply = await complete(client, messages, stream)
        call_id = reply["tool_calls"][0]["id"]
        messages += [reply, {"role": "tool", "tool_call_id": call_id, "content": now.isoformat()}]
        reply = await complete(client, messages, stream)
        correct += now.date().isoformat() in reply["content"]
    return correct


async def main(args: argparse.Namespace) -> None:
    tls, samples = ssl.create_default_context(), iter(range(args.samples))

    async def worker() -> int:
        options = {"base_url": args.base_url, "trust_env": False, "timeout": 60, "verify": tls}
        async with httpx.AsyncClient(**options) as client:
            return await work(client, samples, args.stream)

    scores = await asyncio.gather(*(worker() for _ in range(min(args.concurrency, args.samples))))
    print(f"{sum(scores)}/{args.samples} correct")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base_url")
    parser.add_argument("samples", type=int)
    parser.add_argument("concurrency", type=int)
    parser.add_argument("--stream", action="store_true")
    asyncio.run(main(parser.parse_args()))
