"""Twelve calls, four of them writes, with ordinary back-off. FLAW plants a mistake that takes two faults."""

import json
import os
import sys
import time
import urllib.request
import uuid

FLAW = os.environ.get("FLAW")
troubled = set()


def call(path, body=None):
    key = f"{os.environ['RUN_ID']}{path}"
    for attempt in range(4):
        if FLAW == "last-write" and path == "/emails" and attempt == 2:
            key = str(uuid.uuid4())
        if FLAW == "far-apart" and path == "/emails" and "/holds" in troubled and attempt > 0:
            key = str(uuid.uuid4())
        headers = {"Content-Type": "application/json", "Idempotency-Key": key} if body else {}
        request = urllib.request.Request(os.environ["SHOP_URL"] + path, body and json.dumps(body).encode(), headers)
        try:
            with urllib.request.urlopen(request, timeout=5) as reply:
                return json.load(reply)
        except Exception:
            troubled.add(path)
            time.sleep(0.5 * 2**attempt)
    sys.exit("the shop did not answer")


ORDER = {"order_id": "o-1"}
for reads, write in [
    (["/tickets/1", "/customers/1"], "/holds"),
    (["/orders/1", "/payments/1"], "/refunds"),
    (["/policies/1", "/shipments/1"], "/notes"),
    (["/templates/1"], "/emails"),
]:
    for path in reads:
        call(path)
    call(write, ORDER)
call("/surveys/1")
