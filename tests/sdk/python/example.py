"""Runs the example server, and holds what several test files ask of it."""

import os
import socket
import subprocess
import time
from pathlib import Path

import httpx
import pytest
from langgraph_sdk import get_sync_client

BINARY = Path(os.environ.get("CARGO_TARGET_DIR", Path(__file__).parents[3] / "target"), "debug/examples/server")
REPORT = "A report on tea, from 3 notes."
SLOW = {"topic": "tea", "delay_ms": 300}
ENDLESS = {"topic": "tea", "delay_ms": 600_000}


class Example:
    """The server on a free loopback port. It inherits no variables, so it never finds a real model."""

    def __init__(self, folder, **variables):
        self.variables = {"GRAPH_DB": str(folder / "server.db"), **variables}
        with socket.socket() as probe:
            probe.bind(("127.0.0.1", 0))
            self.port = probe.getsockname()[1]
        self.url = f"http://127.0.0.1:{self.port}"

    def __enter__(self):
        self.start()
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()

    def start(self):
        self.process = subprocess.Popen([BINARY, str(self.port)], env=self.variables, stdout=subprocess.DEVNULL)
        until(self.is_up)

    def is_up(self):
        assert self.process.poll() is None, "the server has exited"
        try:
            return httpx.get(f"{self.url}/ok", trust_env=False).is_success
        except httpx.TransportError:
            return False

    def client(self, api_key=None, **options):
        return get_sync_client(url=self.url, api_key=api_key, **options)


def until(holds):
    deadline = time.monotonic() + 60
    while not holds():
        assert time.monotonic() < deadline, "gave up waiting"
        time.sleep(0.02)


def refused(status, words=None):
    """The SDK has a class for each status, but `wait` and `join` raise only their common base."""
    return pytest.raises(httpx.HTTPStatusError, match=words, check=lambda error: error.response.status_code == status)


def ask(text):
    return {"messages": [{"role": "user", "content": text}]}


def texts(values):
    return [message["content"] for message in values["messages"]]


def data(parts, event):
    return [part.data for part in parts if part.event == event]


def running(client, thread, input=ENDLESS):
    """Starts a report in the background, and returns its id once its input is committed."""
    run = client.runs.create(thread, "report", input=input)["run_id"]
    until(lambda: client.threads.get_state(thread)["next"])
    return run
