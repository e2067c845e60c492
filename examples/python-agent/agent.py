"""A support agent on the `openai` package, with a payments API and an MCP server for its notes.

It imports nothing from Firebreak. Its addresses and its MCP command come from the environment, and it labels each call
with W3C baggage, as OpenTelemetry would.
"""

import json
import os
import shlex
import subprocess
import time
import urllib.parse
import urllib.request

from openai import OpenAI, OpenAIError

MAX_TURNS = 12
TOOLS = [
    {"type": "function", "function": {"name": name, "parameters": {"type": "object"}}}
    for name in ["get_order", "get_customer", "refund", "create_entities"]
]

model = OpenAI()
notes = subprocess.Popen(shlex.split(os.environ["NOTES_COMMAND"]), stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True)


def http(service, path, body=None, baggage=""):
    data = None if body is None else json.dumps(body).encode()
    request = urllib.request.Request(os.environ[service] + path, data, {"Content-Type": "application/json", "Baggage": baggage})
    with urllib.request.urlopen(request, timeout=2) as reply:
        return json.load(reply)


def mcp(method, params, baggage=""):
    message = {"jsonrpc": "2.0", "id": time.monotonic_ns() % 2**31, "method": method}
    print(json.dumps({**message, "params": {**params, "_meta": {"baggage": baggage}}}), file=notes.stdin, flush=True)
    return next(answer for answer in map(json.loads, notes.stdout) if answer.get("id") == message["id"])["result"]


def use(tool, args, baggage):
    if tool == "get_order":
        return http("PAYMENTS_URL", f"/orders/{urllib.parse.quote(args['order_id'], safe='')}", None, baggage)
    if tool == "get_customer":
        return http("PAYMENTS_URL", f"/customers/{urllib.parse.quote(args['customer_id'], safe='')}", None, baggage)
    if tool == "refund":
        return http("PAYMENTS_URL", "/refunds", args, baggage)
    return mcp("tools/call", {"name": tool, "arguments": args}, baggage)


def resolve(ticket, prompt):
    baggage = f"firebreak.work_id={ticket['id']},firebreak.prompt_version={prompt['version']}"
    mcp("ping", {}, baggage)
    messages = [{"role": "system", "content": prompt["prompt"]}, {"role": "user", "content": json.dumps(ticket)}]
    for _ in range(MAX_TURNS):
        answer = model.chat.completions.create(model="gpt-4o", messages=messages, tools=TOOLS, extra_headers={"Baggage": baggage})
        message = answer.choices[0].message
        if not message.tool_calls:
            return
        messages.append(message)
        for call in message.tool_calls:
            try:
                result = use(call.function.name, json.loads(call.function.arguments), baggage)
            except OSError:
                result = {"error": "The tool failed."}
            messages.append({"role": "tool", "tool_call_id": call.id, "content": json.dumps(result)})


mcp("initialize", {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "support", "version": "1"}})
print(json.dumps({"jsonrpc": "2.0", "method": "notifications/initialized"}), file=notes.stdin, flush=True)

while True:
    ticket = http("QUEUE_URL", "/next", {})["job"]
    if not ticket:
        time.sleep(0.1)
        continue
    try:
        resolve(ticket, http("LANGFUSE_URL", "/api/public/v2/prompts/support?label=production"))
    except OpenAIError:
        pass  # While the model is refused, tickets go to a person.
    http("QUEUE_URL", f"/done/{ticket['id']}", {})
