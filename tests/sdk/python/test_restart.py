import signal

import pytest
from example import REPORT, Example, ask, running, texts


@pytest.mark.parametrize(("stop", "code"), [(signal.SIGTERM, 0), (signal.SIGKILL, -signal.SIGKILL)])
def test_accepted_runs_go_on_after_a_restart(tmp_path, stop, code):
    with Example(tmp_path) as server:
        client = server.client()
        thread, paused = (client.threads.create()["thread_id"] for _ in range(2))
        client.runs.wait(paused, "agent", input=ask("Refund order 17"))
        first = running(client, thread, {"topic": "tea", "delay_ms": 1000})
        queued = client.runs.create(thread, "report", input={"topic": "mate", "delay_ms": 0})["run_id"]

        server.process.send_signal(stop)
        assert server.process.wait() == code
        server.start()

        client = server.client()
        assert client.runs.get(thread, first)["status"] in ("pending", "running")
        assert client.runs.join(thread, first) == {"report": REPORT}
        assert client.runs.join(thread, queued) == {"report": "A report on mate, from 3 notes."}
        steps = [state["metadata"]["step"] for state in client.threads.get_history(thread)]
        assert steps == [3, 2, 1, 0] * 2
        answer = {"resume": {"action": "accept"}}
        assert texts(client.runs.wait(paused, "agent", command=answer))[-1] == "Order 17 is refunded."
