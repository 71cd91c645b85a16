import functools

import pytest
from example import ask, refused


@pytest.mark.parametrize(
    ("assistant", "input", "named"),
    [
        ("report", {"topci": "tea"}, "`topci`"),
        ("report", {"report": "mine"}, "`report`"),
        ("report", {"topic": 7}, "`topic`.*expected a string"),
        ("report", {"delay_ms": -1}, "`delay_ms`"),
        ("report", ["tea"], "expected an object"),
        ("agent", {"messages": ["Hi", {"role": "wizard", "content": ""}]}, r"`messages\[1\]`.*`wizard`"),
        ("agent", {"messages": [{"role": "user", "content": 7}]}, r"`messages\[0\].content`"),
        ("agent", {"messages": [{"role": "tool", "content": "6"}]}, "`tool_call_id`"),
    ],
)
def test_bad_input_is_named_and_starts_nothing(client, thread, assistant, input, named):
    for start in (client.runs.wait, client.runs.create, lambda *args, **kw: list(client.runs.stream(*args, **kw))):
        with refused(422, named):
            start(thread, assistant, input=input)
    assert client.runs.list(thread) == []


@pytest.mark.parametrize(
    ("option", "value", "named"),
    [
        ("webhook", "/hook", "webhook"),
        ("after_seconds", 5, "after_seconds"),
        ("multitask_strategy", "rollback", "rollback"),
        ("stream_mode", "events", "events"),
        ("stream_mode", ["values", "debug"], "debug"),
        ("stream_mode", "messages", "messages-tuple"),
        ("feedback_keys", ["score"], "feedback_keys"),
        ("interrupt_before", ["nowhere"], "nowhere"),
        ("command", {"goto": "tools"}, "goto"),
        ("checkpoint", {"checkpoint_ns": "inner"}, "checkpoint_ns"),
    ],
)
def test_a_run_option_that_is_not_supported_is_named(client, thread, option, value, named):
    with refused(422, named):
        list(client.runs.stream(thread, "agent", **{option: value}))


def test_other_options_that_are_not_supported_are_named(client, thread):
    run = client.runs.create(thread, "agent", input=ask("Hi"))["run_id"]
    calls = {
        "ttl": lambda: client.threads.create(ttl=5),
        "values": lambda: client.threads.search(values={"topic": "tea"}),
        "metadata": lambda: client.threads.get_history(thread, metadata={"step": 1}),
        "rollback": lambda: client.runs.cancel(thread, run, action="rollback"),
    }
    for named, call in calls.items():
        with refused(422, named):
            call()


def test_endpoints_that_are_not_supported_are_client_errors(client, thread):
    for call in (client.crons.search, lambda: client.assistants.create("agent"), lambda: client.threads.copy(thread)):
        with refused(404, "does not support"):
            call()


def test_a_thread_keeps_to_one_assistant(client, thread):
    with refused(404, "`agent`, `report`"):
        client.runs.wait(thread, "nobody", input={})
    client.runs.wait(thread, "agent", input=ask("Hi"))
    with refused(409, "agent"):
        client.runs.wait(thread, "report", input={"topic": "tea"})


def test_json_has_a_greatest_depth(client):
    deep = functools.reduce(lambda inner, _: [inner], range(150), [])
    with refused(422, "deep"):
        client.runs.wait(None, "agent", input={"messages": deep})


def test_a_body_has_a_greatest_size(client):
    with refused(413):
        client.runs.wait(None, "agent", input=ask("a" * (17 << 20)))
