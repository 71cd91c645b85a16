import functools
import itertools
import operator

from example import REPORT, SLOW, ask, data, texts
from langchain_core.messages import AIMessageChunk

TEA = {"topic": "tea"}


def test_values_is_the_default_and_has_each_step(client, thread):
    parts = list(client.runs.stream(thread, "agent", input=ask("What is 12 times 11?")))
    assert (parts[0].event, parts[0].data["run_id"]) == ("metadata", client.runs.list(thread)[0]["run_id"])
    assert [len(values["messages"]) for values in data(parts, "values")] == [1, 2, 3, 4]
    assert data(parts, "values")[-1] == client.threads.get_state(thread)["values"]


def test_updates_name_their_nodes(client, thread):
    parts = client.runs.stream(thread, "report", input=TEA, stream_mode="updates")
    assert data(parts, "updates") == [{"plan": None}, *[{"research": None}] * 3, {"write": {"report": REPORT}}]


def test_chunks_add_up_to_the_messages_of_the_state(client, thread):
    parts = client.runs.stream(thread, "agent", input=ask("What is 12 times 11?"), stream_mode="messages-tuple")
    tuples = data(parts, "messages")
    call, [result], reply = ([*group] for _, group in itertools.groupby((m for m, _ in tuples), lambda m: m["id"]))
    stored = client.threads.get_state(thread)["values"]["messages"]

    def total(chunks):
        return functools.reduce(operator.add, (AIMessageChunk(**chunk) for chunk in chunks))

    assert (total(call).id, total(call).tool_calls) == (stored[1]["id"], stored[1]["tool_calls"])
    assert result == stored[2]
    assert len(reply) > 2
    assert (total(reply).id, total(reply).content) == (stored[3]["id"], "12 times 11 is 132.")
    steps = dict.fromkeys((about["langgraph_step"], about["langgraph_node"]) for _, about in tuples)
    assert list(steps) == [(1, "model"), (2, "tools"), (3, "model")]
    assert {about["run_id"] for _, about in tuples} == {client.runs.list(thread)[0]["run_id"]}


def test_custom_events_of_subgraphs_come_only_on_request(client, thread):
    def heard(**options):
        parts = client.runs.stream(thread, "report", input=TEA, stream_mode="custom", **options)
        return {(part.event.split(":")[0], part.data["doing"]) for part in parts if part.event.startswith("custom")}

    outer = {("custom", doing) for doing in ("planning", "history", "uses", "outlook")}
    assert heard() == outer
    assert heard(stream_subgraphs=True) == outer | {("custom|write", "drafting"), ("custom|write", "polishing")}


def test_a_subgraphs_events_carry_the_id_of_its_task(client, thread):
    modes = ["values", "updates", "tasks"]
    parts = list(client.runs.stream(thread, "report", input=TEA, stream_mode=modes, stream_subgraphs=True))
    [inside] = {f"write:{task['id']}" for task in data(parts, "tasks") if task["name"] == "write"}
    assert data(parts, f"updates|{inside}") == [{"draft": {"report": REPORT[:-1]}}, {"polish": {"report": REPORT}}]
    assert [values["report"] for values in data(parts, f"values|{inside}")] == ["", REPORT[:-1], REPORT]
    assert [task["namespace"] for task in data(parts, f"tasks|{inside}")] == [[inside]] * 4


def test_each_task_starts_and_ends_once(client, thread):
    tasks = data(client.runs.stream(thread, "report", input={**TEA, "review": True}, stream_mode="tasks"), "tasks")
    starts, ends = ([task for task in tasks if field in task] for field in ("triggers", "result"))
    assert [task["name"] for task in starts] == ["plan", "research", "research", "research", "write", "review"]
    assert sorted({task["id"] for task in starts}) == sorted(task["id"] for task in ends)
    assert ends[-2]["result"] == {"report": REPORT}
    assert ends[-1]["interrupts"] == client.threads.get_state(thread)["interrupts"] != []


def test_a_question_ends_the_stream_and_an_answer_streams_the_rest(client, thread):
    modes = ["values", "updates"]
    parts = list(client.runs.stream(thread, "agent", input=ask("Refund order 17"), stream_mode=modes))
    questions = client.threads.get_state(thread)["interrupts"]
    assert data(parts, "updates")[-1] == {"__interrupt__": questions}
    assert data(parts, "values")[-1]["__interrupt__"] == questions

    answer = {"resume": {"action": "edit", "arguments": {"order": 18}}}
    parts = list(client.runs.stream(thread, "agent", command=answer, stream_mode=modes))
    assert [list(update) for update in data(parts, "updates")] == [["tools"], ["model"]]
    assert "Order 18 is refunded." in texts(data(parts, "values")[-1])[-1]


def test_a_joiner_picks_its_own_mode(client, thread):
    run = client.runs.create(thread, "report", input=SLOW)["run_id"]
    parts = client.runs.join_stream(thread, run, stream_mode="updates")
    assert data(parts, "updates")[-1] == {"write": {"report": REPORT}}


def test_a_resumable_stream_goes_on_after_the_last_event(client, thread):
    stream = client.runs.stream(thread, "report", input=SLOW, stream_mode="updates", stream_resumable=True)
    run, first = next(stream).data["run_id"], next(stream)
    stream.close()
    client.runs.join(thread, run)
    rest = data(client.runs.join_stream(thread, run, last_event_id=first.id), "updates")
    assert [next(iter(update)) for update in [first.data, *rest]] == ["plan", *["research"] * 3, "write"]


def test_the_second_stream_format_is_made_from_the_same_events(client, thread):
    parts = client.runs.stream(thread, "report", input={**TEA, "review": True}, stream_subgraphs=True, version="v2")
    values = [part for part in parts if part["type"] == "values"]
    assert {len(part["ns"]) for part in values} == {0, 1}
    assert values[-1]["interrupts"][0]["value"]["question"] == "Publish this?"
