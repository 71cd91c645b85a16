import json
from pathlib import Path

import pytest
from example import Example, ask, data, refused, running, texts

MODES = ["values", "updates", "messages-tuple", "custom", "tasks"]


@pytest.fixture(scope="module")
def guarded(tmp_path_factory):
    with Example(tmp_path_factory.mktemp("guarded"), GRAPH_TOKENS="key1:ada,key2:bob") as example:
        yield example


@pytest.fixture
def ada(guarded):
    return guarded.client("key1")


@pytest.fixture
def bob(guarded):
    return guarded.client(headers={"Authorization": "Bearer key2"})


def all_that_is_told(client, topic):
    thread = client.threads.create()["thread_id"]
    parts = list(client.runs.stream(thread, "report", input={"topic": topic}, stream_mode=MODES, stream_subgraphs=True))
    reads = [client.threads.get, client.threads.get_state, client.threads.get_history, client.runs.list]
    result = client.runs.join(thread, data(parts, "metadata")[0]["run_id"])
    return json.dumps([parts, result, [read(thread) for read in reads], client.assistants.get_schemas("report")])


def test_private_keys_and_causes_show_only_where_they_are_revealed(client, tmp_path):
    with Example(tmp_path, GRAPH_REVEAL="1") as revealing:
        for topic, secret in [("tea", '"notes"'), ("tea", "a note on"), ("fail", "refused the connection")]:
            assert secret not in all_that_is_told(client, topic)
            assert secret in all_that_is_told(revealing.client(), topic)


def test_a_private_key_is_refused_as_an_unknown_one_is(client, thread):
    client.runs.wait(thread, "report", input={"topic": "tea"})
    ways = [
        lambda keys: client.runs.wait(thread, "report", input=keys),
        lambda keys: client.runs.wait(thread, "report", command={"update": keys}),
        lambda keys: client.threads.update_state(thread, keys),
    ]
    for write in ways:
        with refused(422) as private:
            write({"notes": []})
        with refused(422) as unknown:
            write({"nodes": []})
        assert str(private.value).replace("notes", "nodes") == str(unknown.value)


def test_a_failure_reaches_the_caller_with_its_node(client, thread):
    with pytest.raises(Exception, match="NodeError: node `plan` failed"):
        client.runs.wait(thread, "report", input={"topic": "fail"})
    [error] = data(client.runs.stream(thread, "report"), "error")
    assert error["error"] == "NodeError"
    assert [run["status"] for run in client.runs.list(thread)] == ["error", "error"]


@pytest.mark.parametrize("header", [{"Origin": "https://other.example"}, {"Host": "other.example"}])
def test_a_request_from_another_site_is_refused(server, header):
    with refused(403):
        server.client(headers=header).threads.search()


@pytest.mark.parametrize("key", [None, "key3"])
def test_a_stranger_is_refused(guarded, key):
    with refused(401):
        guarded.client(key).assistants.search()


def test_one_user_cannot_reach_anothers_thread(ada, bob):
    thread = ada.threads.create()["thread_id"]
    run = running(ada, thread)
    calls = [
        lambda: bob.threads.get(thread),
        lambda: bob.threads.get_state(thread),
        lambda: bob.threads.get_history(thread),
        lambda: bob.threads.update(thread, metadata={"mine": True}),
        lambda: bob.threads.update_state(thread, {"topic": "mate"}),
        lambda: bob.threads.delete(thread),
        lambda: bob.runs.list(thread),
        lambda: bob.runs.get(thread, run),
        lambda: bob.runs.join(thread, run),
        lambda: list(bob.runs.join_stream(thread, run)),
        lambda: bob.runs.cancel(thread, run),
        lambda: bob.runs.delete(thread, run),
        lambda: bob.runs.wait(thread, "report", command={"resume": True}),
    ]
    for call in calls:
        with refused(404):
            call()
    for search in [{}, {"ids": [thread]}, {"status": "busy"}, {"metadata": {"owner": "ada"}}]:
        assert thread in [found["thread_id"] for found in ada.threads.search(**search)]
        assert thread not in [found["thread_id"] for found in bob.threads.search(**search)]
    assert ada.runs.get(thread, run)["status"] == "running"


def test_two_users_may_use_one_id(ada, bob):
    for user, word in [(ada, "Ada"), (bob, "Bob")]:
        assert texts(user.runs.wait("chat", "agent", input=ask(word), if_not_exists="create"))[0] == word


def test_each_user_has_a_store(ada, bob):
    ada.store.put_item(["memories"], "drink", {"is": "tea"})
    assert bob.store.get_item(["memories"], "drink") is None
    assert bob.store.search_items([])["items"] == bob.store.list_namespaces()["namespaces"] == []
    bob.store.put_item(["memories"], "drink", {"is": "mate"})
    bob.store.delete_item(["memories"], "drink")
    assert ada.store.get_item(["memories"], "drink")["value"] == {"is": "tea"}
    assert ada.store.list_namespaces()["namespaces"] == [["memories"]]


def test_only_an_operator_sets_a_breakpoint(tmp_path: Path) -> None:
    with Example(tmp_path, GRAPH_TOKENS="key1:ada,key2:bob", GRAPH_OPERATORS="ada") as example:
        ada, bob = example.client("key1"), example.client("key2")
        with refused(403):
            bob.runs.wait(None, "agent", input=ask("Hi"), interrupt_before="*")

        thread = ada.threads.create()["thread_id"]
        ada.runs.wait(thread, "agent", input=ask("Hi"), interrupt_before="*")
        assert ada.threads.get_state(thread)["next"]
