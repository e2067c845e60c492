"""Refunds one order. It imports nothing from Firebreak: `firebreak explore` needs only HTTP.

As it is, it makes two common mistakes. MODE=careful mends both.
"""

import json
import os
import pathlib
import sys
import urllib.request
import uuid

PAYMENTS = os.environ["PAYMENTS_URL"]
CAREFUL = os.environ.get("MODE") == "careful"
ORDER = "o-1"


def call(path, body=None, key=lambda: None):
    for _ in range(3):
        headers = {"Content-Type": "application/json"}
        if body:
            headers["Idempotency-Key"] = key()
        data = json.dumps(body).encode() if body else None
        try:
            with urllib.request.urlopen(urllib.request.Request(PAYMENTS + path, data, headers), timeout=5) as reply:
                return json.load(reply)
        except Exception:
            continue
    sys.exit("payments did not answer")


def refund_key():
    # Mistake 1: a new key for each try, so the service cannot tell a retry from a second refund.
    return f"{os.environ['RUN_ID']}-{ORDER}" if CAREFUL else str(uuid.uuid4())


# Mistake 2: trusting a mark in the emptyDir, which a pod replacement wipes. With a stable key it is harmless.
done = pathlib.Path(os.environ["EMPTY_DIR"], "refunded")
if not done.exists():
    order = call(f"/orders/{ORDER}")
    call("/refunds", {"order_id": ORDER, "amount": order["amount"]}, refund_key)
    done.touch()
