"""A model with one tool, over OpenAI's Chat Completions. It imports nothing from Firebreak.

Its idempotency key is a hash of the tool's arguments, which holds until the model rewords one of them.
MODE=careful derives the key, and the request, from the order alone.
"""

import hashlib
import json
import os
import sys
import urllib.request


def post(url, body, headers=None):
    headers = {"Content-Type": "application/json", **(headers or {})}
    with urllib.request.urlopen(urllib.request.Request(url, json.dumps(body).encode(), headers), timeout=5) as reply:
        return json.load(reply)


def refund(args):
    if os.environ.get("MODE") == "careful":
        args = {"order_id": args["order_id"]}
    key = hashlib.sha256(json.dumps([os.environ["RUN_ID"], args]).encode()).hexdigest()
    try:
        return json.dumps(post(os.environ["PAYMENTS_URL"] + "/refunds", args, {"Idempotency-Key": key}))
    except Exception as error:
        return f"Error: {type(error).__name__}"


messages = [{"role": "user", "content": "Order o-1 arrived damaged. Refund it."}]
while True:
    reply = post(os.environ["OPENAI_BASE_URL"] + "/chat/completions", {"model": "gpt-4o", "messages": messages})
    message = reply["choices"][0]["message"]
    if not message.get("tool_calls"):
        sys.exit(0 if message["content"] == "Done." else "the model gave up")
    messages.append(message)
    for call in message["tool_calls"]:
        result = refund(json.loads(call["function"]["arguments"]))
        messages.append({"role": "tool", "tool_call_id": call["id"], "content": result})
