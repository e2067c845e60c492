"""Firebreak's halt for a Python agent. Copy this file: it needs only Python 3.9's standard library.

    with Lease("support-bot") as lease, lease.run(prompt_version="12"):
        with lease.tool("lookup", write=False):
            order = orders.get(order_id)
        with lease.tool("refund") as halted:   # raises Halted; `halted` is set if a halt arrives meanwhile
            payments.refund(order_id)

Wrap each attempt, not the retry loop. A write with no fresh lease blocks its thread until there is one, for at
most `wait_seconds`. Run the file with an agent's name to watch its lease. The protocol is in docs/halting.md.
"""

import contextlib
import hashlib
import http.client
import json
import logging
import os
import re
import secrets
import socket
import sys
import threading
import time
import urllib.request

FIRST_ANSWER_SECONDS = 2.0
RETRY_SECONDS = 0.25
LAST_WRITES_SECONDS = 5.0
PROMPT_LINGERS_SECONDS = 10.0
MAX_PROMPT_VERSIONS = 20
VERSION = re.compile(r"v?[0-9]{1,9}(\.[0-9]{1,9}){0,3}|[0-9a-f]{7,12}|[0-9a-f]{40}")

log = logging.getLogger("firebreak")


class Halted(Exception):
    """The call was refused. `refusal` is "halt", or "no-lease". Do not retry it at once."""

    def __init__(self, message, refusal="halt"):
        super().__init__(message)
        self.refusal = refusal


class Lease:
    """One replica's permission to write. After a fork, the child is a replica of its own."""

    def __init__(self, agent, url=None, token=None, release=None, wait_seconds=15.0):
        """`release` is the version of the agent's code: a number, a dotted number or a git hash."""
        self._url = (url or os.environ["FIREBREAK_URL"]).rstrip("/") + "/api/v1/leases"
        self._token = token or os.environ["FIREBREAK_TOKEN"]
        self._agent = agent
        self._release = release
        self._wait_seconds = wait_seconds
        self._is_closing = False
        self._latest_prompt = None
        self._runs = {}
        self._prompts_ended_at = {}
        self._become_new_replica()
        # A child inherits the lease, and not the thread that would hear of a halt.
        if hasattr(os, "register_at_fork"):
            os.register_at_fork(after_in_child=self._become_new_replica)
        self._start_renewing()

    def _become_new_replica(self):
        # A restarted process is a new replica, so its name has a random end.
        host = re.sub(r"[^A-Za-z0-9-]", "", socket.gethostname()).lstrip("-")[:50] or "replica"
        self._about = {"agent": self._agent, "replica": f"{host}-{secrets.token_hex(3)}"}
        with contextlib.suppress(OSError), open("/proc/sys/kernel/random/boot_id", encoding="ascii") as boot:
            # With this, a server on the same machine sees at once that a killed replica has ended.
            space = f"{socket.gethostname()} {boot.read().strip()} {os.readlink('/proc/self/ns/pid')}"
            self._about["process"] = {"space": hashlib.sha256(space.encode()).hexdigest()[:16], "pid": os.getpid()}
        self._lock = threading.Condition()
        self._grant = {"epoch": None, "halts": [], "leaseMs": FIRST_ANSWER_SECONDS * 1000}
        self._expires_at = float("-inf")
        self._in_flight = {}
        self._asked_once = threading.Event()
        self._closed = threading.Event()
        self._is_renewing = False

    def _start_renewing(self):
        """A forked child calls it when it first guards something, so one that only runs a program takes no lease."""
        with self._lock:
            if self._is_renewing:
                return
            self._is_renewing = True
        threading.Thread(target=self._keep_renewing, name="firebreak-lease", daemon=True).start()

    def _await_first_answer(self):
        if not self._is_closing:
            self._start_renewing()
            self._asked_once.wait()

    @property
    def prompt_version(self):
        """The latest prompt version. Set it to say that no other is used from now on, which proves a rollback."""
        return self._latest_prompt

    @prompt_version.setter
    def prompt_version(self, version):
        with self._lock:
            self._latest_prompt = version
            self._prompts_ended_at.clear()

    @contextlib.contextmanager
    def run(self, prompt_version=None):
        """Guards one job. Its prompt version is reported while it runs, and for a short time after."""
        self.check_run()
        if prompt_version is None:
            yield
            return
        job = object()
        with self._lock:
            self._runs[job] = self._latest_prompt = prompt_version
        try:
            yield
        finally:
            with self._lock:
                self._prompts_ended_at[self._runs.pop(job)] = time.monotonic()

    def check_run(self):
        """Call before each call to a model."""
        self._await_first_answer()
        if self._is_closing:
            raise Halted("The lease was given back.", "no-lease")
        if "all" in self._grant["halts"]:
            raise Halted("Every run is halted.")

    @contextlib.contextmanager
    def tool(self, name, write=True, wait_seconds=None):
        """Guards one attempt at a tool. Gives an Event that is set if a halt covers the call while it runs."""
        self._await_first_answer()
        halted = threading.Event()
        # Under one lock with the report, so that a write is either refused or counted as in flight.
        with self._lock:
            self._lock.wait_for(
                lambda: self._is_closing or self._stops(name, write) or not write or self._is_fresh(),
                self._wait_seconds if wait_seconds is None else wait_seconds,
            )
            if self._stops(name, write):
                raise Halted(f"{name} is halted.")
            if self._is_closing or (write and not self._is_fresh()):
                raise Halted(f"{name} was refused, since this replica holds no lease.", "no-lease")
            self._in_flight[halted] = (name, write)
        try:
            yield halted
        finally:
            with self._lock:
                self._in_flight.pop(halted, None)
                self._lock.notify_all()

    def close(self):
        """Refuses every new call, lets the writes in flight end, and gives the lease back."""
        with self._lock:
            self._is_closing = True
            self._lock.notify_all()
            self._lock.wait_for(lambda: self._writes_in_flight() == 0, LAST_WRITES_SECONDS)
            self._closed.set()
            for halted in self._in_flight:
                halted.set()
        if self._is_renewing:
            with contextlib.suppress(OSError, ValueError, http.client.HTTPException):
                self._ask(FIRST_ANSWER_SECONDS)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def _is_fresh(self):
        return time.monotonic() < self._expires_at

    def _writes_in_flight(self):
        return sum(write for _, write in self._in_flight.values())

    def _versions(self):
        """The server refuses text that is no version, and a bad label must not cost the lease."""
        oldest = time.monotonic() - PROMPT_LINGERS_SECONDS
        self._prompts_ended_at = {version: at for version, at in self._prompts_ended_at.items() if at > oldest}
        named = {"release": self._release, "promptVersion": self._latest_prompt}
        versions = {key: str(value) for key, value in named.items() if VERSION.fullmatch(str(value))}
        used = {str(version) for version in (self._latest_prompt, *self._runs.values(), *self._prompts_ended_at)} - {"None"}
        if len(used) > 1 and all(VERSION.fullmatch(version) for version in used):
            versions["promptVersions"] = sorted(used)[:MAX_PROMPT_VERSIONS]
        elif len(used) > 1:
            # To name only some of them could prove a rollback that has not happened.
            versions.pop("promptVersion", None)
        return versions

    def _stops(self, name, write):
        return any(
            name in scope if isinstance(scope, list) else scope == "all" or write
            for scope in self._grant["halts"]
        )

    def _keep_renewing(self):
        is_failing = False
        while not self._closed.is_set():
            # Timed from the question, so the lease ends here before the server thinks that it does.
            asked_at = time.monotonic()
            try:
                self._accept(self._ask(self._grant["leaseMs"] / 1000), asked_at)
                is_failing = False
            except (OSError, ValueError, KeyError, TypeError, http.client.HTTPException) as error:
                if not is_failing:
                    log.warning("The lease could not be renewed (%s).", getattr(error, "code", type(error).__name__))
                is_failing = True
            self._asked_once.set()
            if is_failing:
                self._closed.wait(RETRY_SECONDS)

    def _ask(self, timeout):
        with self._lock:
            body = {
                **self._about,
                **self._versions(),
                "epoch": self._grant["epoch"],
                "writesInFlight": self._writes_in_flight(),
                # A held poll takes a third of a lease, which this one can no longer spare.
                "urgent": self._expires_at - time.monotonic() < self._grant["leaseMs"] / 2000,
                "leaving": self._closed.is_set(),
            }
        request = urllib.request.Request(self._url, json.dumps(body).encode(), {"Content-Type": "application/json"})
        request.add_unredirected_header("Authorization", f"Bearer {self._token}")
        with urllib.request.urlopen(request, timeout=timeout) as answer:
            return json.load(answer)

    def _accept(self, answer, asked_at):
        grant = {"epoch": int(answer["epoch"]), "halts": list(answer["halts"]), "leaseMs": int(answer["leaseMs"])}
        with self._lock:
            if self._closed.is_set():
                return
            self._grant = grant
            self._expires_at = asked_at + grant["leaseMs"] / 1000
            self._lock.notify_all()
            for halted, (name, write) in self._in_flight.items():
                if self._stops(name, write):
                    halted.set()


def watch(agent):
    """Prints a line each time that a `refund` would begin or cease to be allowed."""
    with contextlib.suppress(KeyboardInterrupt), Lease(agent, wait_seconds=0) as lease:
        said = None
        while True:
            try:
                with lease.tool("refund"):
                    state = "allowed"
            except Halted:
                state = "refused"
            if state != said:
                print(f"writes are {state}", flush=True)
            said = state
            time.sleep(0.05)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit("Usage: FIREBREAK_URL=… FIREBREAK_TOKEN=… python3 firebreak_lease.py AGENT")
    watch(sys.argv[1])
