import uuid
from datetime import datetime

from example import REPORT, ask, refused, texts


def test_a_thread_is_made_labelled_and_deleted(client):
    made = client.threads.create(metadata={"a": 1})
    thread = made["thread_id"]
    assert (made["status"], made["metadata"]) == ("idle", {"a": 1})
    assert datetime.fromisoformat(made["created_at"]).tzinfo
    assert client.threads.update(thread, metadata={"b": 2})["metadata"] == {"a": 1, "b": 2}
    assert client.threads.get_state(thread)["values"] == {}
    assert client.threads.get_history(thread) == []
    client.threads.delete(thread)
    with refused(404):
        client.threads.get(thread)


def test_an_id_that_is_taken_is_a_conflict_unless_allowed(client, thread):
    with refused(409):
        client.threads.create(thread_id=thread)
    assert client.threads.create(thread_id=thread, if_exists="do_nothing")["thread_id"] == thread


def test_search_goes_by_metadata_and_status_in_pages(client):
    label = {"batch": str(uuid.uuid4())}
    done, paused, failed = (client.threads.create(metadata=label)["thread_id"] for _ in range(3))
    client.runs.wait(done, "agent", input=ask("Hi"))
    client.runs.wait(paused, "agent", input=ask("Refund order 17"))
    client.runs.wait(failed, "report", input={"topic": "fail"}, raise_error=False)

    def found(**options):
        return [thread["thread_id"] for thread in client.threads.search(**{"metadata": label, **options})]

    assert found() == [failed, paused, done]
    assert found(limit=1, offset=1) == [paused]
    assert found(sort_by="updated_at", sort_order="asc") == [done, paused, failed]
    assert [found(status=status) for status in ("idle", "interrupted", "error")] == [[done], [paused], [failed]]
    assert found(metadata={**label, "graph_id": "agent"}) == [paused, done]
    assert client.threads.count(metadata=label) == 3
    assert texts(client.threads.search(ids=[done])[0]["values"]) == ["Hi", "You said: Hi"]


def test_history_is_a_chain_of_states_newest_first(client, thread):
    client.runs.wait(thread, "report", input={"topic": "tea"})
    history = client.threads.get_history(thread)
    assert [state["next"] for state in history] == [[], ["write"], ["research"] * 3, ["plan"]]
    assert [state["metadata"]["source"] for state in history] == ["loop", "loop", "loop", "input"]
    assert [state["parent_checkpoint"] for state in history[:-1]] == [state["checkpoint"] for state in history[1:]]
    assert {state["metadata"]["run_id"] for state in history} == {client.runs.list(thread)[0]["run_id"]}
    assert len({task["id"] for task in history[2]["tasks"]}) == 3
    assert history[0] == client.threads.get_state(thread)
    assert history[0]["values"]["report"] == REPORT

    second = history[1]["checkpoint"]
    assert client.threads.get_history(thread, limit=1, before=second) == history[2:3]
    assert client.threads.get_history(thread, before=second["checkpoint_id"]) == history[2:]
    assert client.threads.get_state(thread, checkpoint=second) == history[1]
    assert client.threads.get_state(thread, checkpoint_id=second["checkpoint_id"]) == history[1]
    with refused(404):
        client.threads.get_state(thread, checkpoint_id="999")


def test_an_edit_goes_through_the_reducer_unless_it_overwrites(client, thread):
    client.runs.wait(thread, "agent", input=ask("Hi"))
    made = client.threads.update_state(thread, ask("More"))
    state = client.threads.get_state(thread)
    assert (state["checkpoint"], state["metadata"]["source"]) == (made["checkpoint"], "update")
    assert texts(state["values"]) == ["Hi", "You said: Hi", "More"]

    client.threads.update_state(thread, {"messages": {"__overwrite__": ["Only"]}})
    assert texts(client.threads.get_state(thread)["values"]) == ["Only"]


def test_an_edit_as_a_node_reroutes_the_thread(client, thread):
    client.runs.wait(thread, "report", input={"topic": "tea"})
    client.threads.update_state(thread, {"review": True}, as_node="write")
    assert client.threads.get_state(thread)["next"] == ["review"]


def test_a_run_from_an_earlier_checkpoint_forks(client, thread):
    client.runs.wait(thread, "report", input={"topic": "tea"})
    before_writing = client.threads.get_history(thread)[1]["checkpoint"]
    fork = client.threads.update_state(thread, {"topic": "mate"}, checkpoint=before_writing)["checkpoint"]
    assert client.threads.get_state(thread)["parent_checkpoint"] == before_writing
    assert client.runs.wait(thread, "report", checkpoint=fork) == {"report": "A report on mate, from 3 notes."}
    assert client.runs.wait(thread, "report", checkpoint_id=before_writing["checkpoint_id"]) == {"report": REPORT}


def test_new_input_at_an_earlier_checkpoint_drops_what_followed(client, thread):
    client.runs.wait(thread, "agent", input=ask("One"))
    first = client.threads.get_state(thread)["checkpoint"]
    client.runs.wait(thread, "agent", input=ask("Two"))
    output = client.runs.wait(thread, "agent", input=ask("Three"), checkpoint=first)
    assert texts(output) == ["One", "You said: One", "Three", "You said: Three"]


def test_input_before_the_first_checkpoint_starts_over(client, thread):
    client.runs.wait(thread, "agent", input=ask("Refund order 17"))
    old = client.threads.get_history(thread)
    blank = old[-1]["parent_checkpoint"]
    state = client.threads.get_state(thread, checkpoint=blank)
    assert (state["values"], state["parent_checkpoint"]) == ({}, None)
    assert client.threads.get_history(thread, before=blank) == []

    client.runs.wait(thread, "agent", input=ask("One"), checkpoint=blank)
    assert texts(client.runs.wait(thread, "agent", input=ask("Two")))[::2] == ["One", "Two"]
    assert [state["values"] for state in client.threads.get_history(thread)[4:]] == [state["values"] for state in old]
