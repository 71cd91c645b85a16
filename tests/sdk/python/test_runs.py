import asyncio
import uuid

import pytest
from example import ENDLESS, REPORT, SLOW, ask, data, refused, running, texts, until
from langgraph_sdk import get_client


def test_wait_returns_the_output_and_the_thread_remembers(client, thread):
    output = client.runs.wait(thread, "agent", input=ask("What is 12 times 11?"))
    assert [message["type"] for message in output["messages"]] == ["human", "ai", "tool", "ai"]
    assert texts(output)[-1] == "12 times 11 is 132."
    assert client.runs.wait(thread, "agent", input=ask("Thanks"))["messages"][:4] == output["messages"]


def test_runs_need_no_thread(client):
    assert client.runs.wait(None, "report", input={"topic": "tea"}) == {"report": REPORT}
    assert data(client.runs.stream(None, "report", input={"topic": "tea"}), "values")[-1]["report"] == REPORT
    run = client.runs.create(None, "report", input={"topic": "tea"})
    assert client.runs.join(run["thread_id"], run["run_id"]) == {"report": REPORT}


def test_a_missing_thread_is_made_only_on_request(client):
    thread = str(uuid.uuid4())
    with refused(404):
        client.runs.wait(thread, "agent", input=ask("Hi"))
    client.runs.wait(thread, "agent", input=ask("Hi"), if_not_exists="create")
    assert client.threads.get(thread)["metadata"]["graph_id"] == "agent"


def test_a_background_run_is_joined_listed_and_deleted(client, thread):
    announced = []
    run = client.runs.create(thread, "report", input=SLOW, metadata={"by": "test"}, on_run_created=announced.append)
    assert announced == [{"run_id": run["run_id"], "thread_id": thread}]
    assert (run["status"], run["metadata"]["by"]) == ("pending", "test")
    assert client.runs.join(thread, run["run_id"]) == {"report": REPORT}
    assert client.runs.join(thread, run["run_id"]) == {"report": REPORT}
    assert client.runs.list(thread, status="success") == [client.runs.get(thread, run["run_id"])]
    client.runs.delete(thread, run["run_id"])
    assert client.runs.list(thread) == []


@pytest.mark.parametrize("wait", [False, True])
def test_a_cancelled_run_can_be_gone_on_with(client, thread, wait):
    run = running(client, thread)
    assert client.threads.get(thread)["status"] == "busy"
    client.runs.cancel(thread, run, wait=wait)
    until(lambda: client.runs.get(thread, run)["status"] == "interrupted")
    client.threads.update_state(thread, {"delay_ms": 0})
    assert client.runs.wait(thread, "report") == {"report": REPORT}


def test_a_client_that_leaves_cancels_its_run_if_it_said_so(client, thread):
    stream = client.runs.stream(thread, "report", input=ENDLESS, on_disconnect="cancel")
    run = next(stream).data["run_id"]
    stream.close()
    until(lambda: client.runs.get(thread, run)["status"] == "interrupted")


def test_a_run_otherwise_outlives_its_client(client, thread):
    stream = client.runs.stream(thread, "report", input=SLOW)
    run = next(stream).data["run_id"]
    stream.close()
    assert client.runs.join(thread, run) == {"report": REPORT}


def test_a_busy_thread_rejects(client, thread):
    running(client, thread)
    with refused(409):
        client.runs.create(thread, "report", input=SLOW, multitask_strategy="reject")
    with refused(409):
        client.threads.update_state(thread, {"topic": "mate"})
    assert len(client.runs.list(thread)) == 1


def test_a_busy_thread_queues_in_order(client, thread):
    words = ["one", "two", "three"]
    runs = [client.runs.create(thread, "agent", input=ask(word), multitask_strategy="enqueue") for word in words]
    assert texts(client.runs.join(thread, runs[-1]["run_id"]))[::2] == words
    assert texts(client.runs.join(thread, runs[0]["run_id"])) == ["one", "You said: one"]


def test_a_new_run_can_interrupt_the_old(client, thread):
    old = running(client, thread)
    output = client.runs.wait(thread, "report", input={"topic": "tea", "delay_ms": 0}, multitask_strategy="interrupt")
    assert (output, client.runs.get(thread, old)["status"]) == ({"report": REPORT}, "interrupted")


def test_a_question_shows_everywhere_and_a_command_answers_it(client, thread):
    [question] = client.runs.wait(thread, "agent", input=ask("Refund order 17"))["__interrupt__"]
    assert (question["value"]["tool"], question["value"]["arguments"]) == ("refund", {"order": 17})
    state, listed = client.threads.get_state(thread), client.threads.get(thread)
    [task] = state["tasks"]
    assert (state["next"], state["interrupts"], task["interrupts"]) == (["tools"], [question], [question])
    assert (listed["status"], listed["interrupts"]) == ("interrupted", {task["id"]: [question]})

    output = client.runs.wait(thread, "agent", command={"resume": {"action": "accept"}})
    assert texts(output)[-1] == "Order 17 is refunded."
    assert client.threads.get(thread)["status"] == "idle"


def test_an_answer_may_name_its_question_and_be_false(client, thread):
    [question] = client.runs.wait(thread, "report", input={"topic": "tea", "review": True})["__interrupt__"]
    assert client.runs.wait(thread, "report", command={"resume": {question["id"]: False}}) == {"report": "Withdrawn."}


def test_an_answer_of_the_wrong_type_leaves_the_question_open(client, thread):
    client.runs.wait(thread, "report", input={"topic": "tea", "review": True})
    with pytest.raises(Exception, match="boolean"):
        client.runs.wait(thread, "report", command={"resume": "yes"})
    assert client.runs.wait(thread, "report", command={"resume": True}) == {"report": REPORT}


def test_a_breakpoint_stops_the_run_and_a_command_may_edit(client, thread):
    client.runs.wait(thread, "report", input={"topic": "tea"}, interrupt_before=["write"])
    assert client.threads.get_state(thread)["next"] == ["write"]
    output = client.runs.wait(thread, "report", command={"update": {"topic": "mate"}})
    assert output == {"report": "A report on mate, from 3 notes."}


def test_the_recursion_limit_holds(client, thread):
    with pytest.raises(Exception, match="GraphRecursionError"):
        client.runs.wait(thread, "report", input={"topic": "tea"}, config={"recursion_limit": 2})


def test_the_async_client_runs_many_at_once(server):
    async def converse(client, word):
        thread = (await client.threads.create())["thread_id"]
        parts = [part async for part in client.runs.stream(thread, "agent", input=ask(word))]
        return texts(data(parts, "values")[-1])

    async def all_at_once():
        async with get_client(url=server.url, api_key=None) as client:
            return await asyncio.gather(*(converse(client, f"word{n}") for n in range(20)))

    assert asyncio.run(all_at_once()) == [[f"word{n}", f"You said: word{n}"] for n in range(20)]
