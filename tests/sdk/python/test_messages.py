import pytest
from example import ask, texts
from langchain_core.load import dumpd
from langchain_core.messages import (
    AIMessage,
    HumanMessage,
    RemoveMessage,
    SystemMessage,
    ToolMessage,
    convert_to_messages,
    convert_to_openai_messages,
)
from langgraph.graph.message import REMOVE_ALL_MESSAGES
from langgraph.types import Overwrite

CONVERSATION = [
    SystemMessage("Be brief."),
    HumanMessage("What is 2 times 3?", name="ada"),
    AIMessage("Let me see.", tool_calls=[{"id": "c1", "name": "multiply", "args": {"a": 2, "b": 3}}]),
    ToolMessage("6", tool_call_id="c1"),
    AIMessage("It is 6."),
]


@pytest.fixture
def store_messages(client):
    thread = client.threads.create(graph_id="agent")["thread_id"]

    def store(messages):
        client.threads.update_state(thread, {"messages": messages})
        return client.threads.get_state(thread)["values"]["messages"]

    return store


@pytest.mark.parametrize(
    "messages",
    [
        "Hi",
        ["Hi"],
        [("user", "Hi")],
        [("human", "Hi")],
        {"role": "user", "content": "Hi"},
        [{"type": "human", "content": [{"type": "text", "text": "Hi"}]}],
        [{"role": "user", "content": ["Hi"]}],
        HumanMessage("Hi"),
        [HumanMessage(content_blocks=[{"type": "text", "text": "Hi"}])],
        [dumpd(HumanMessage("Hi"))],
    ],
)
def test_every_way_to_say_hi(client, messages):
    output = client.runs.wait(None, "agent", input={"messages": messages})
    assert (output["messages"][0]["type"], texts(output)) == ("human", ["Hi", "You said: Hi"])


@pytest.mark.parametrize("written", [list, convert_to_openai_messages, dumpd])
def test_langchain_reads_back_the_conversation_that_it_wrote(store_messages, written):
    read = convert_to_messages(store_messages(written(CONVERSATION)))
    assert [message.model_copy(update={"id": None}) for message in read] == CONVERSATION


def test_images_and_files_come_back(store_messages):
    pdf = {"type": "file", "base64": "JVBE", "mime_type": "application/pdf"}
    blocks = [
        {"type": "image", "base64": "iVBO", "mime_type": "image/png"},
        {"type": "image", "source_type": "base64", "data": "iVBO", "mime_type": "image/png"},
        {"type": "image_url", "image_url": {"url": "data:image/png;base64,iVBO"}},
        {"type": "image", "source": {"type": "base64", "media_type": "image/png", "data": "iVBO"}},
    ]
    [message] = convert_to_messages(store_messages([HumanMessage([*blocks, pdf])]))
    *images, file = message.content_blocks
    assert [(image["mime_type"], image["base64"]) for image in images] == [("image/png", "iVBO")] * 4
    assert file == pdf


def test_reasoning_usage_and_failures_come_back(store_messages):
    usage = {"input_tokens": 5, "output_tokens": 2, "total_tokens": 7}
    broken = {"id": "c1", "name": "multiply", "args": '{"a":', "error": None}
    blocks = [{"type": "reasoning", "reasoning": "Hmm."}, {"type": "text", "text": "Well."}]
    sent = [
        AIMessage(blocks, usage_metadata=usage, invalid_tool_calls=[broken]),
        ToolMessage("No.", tool_call_id="c1", status="error"),
    ]
    reply, result = convert_to_messages(store_messages(sent))
    assert reply.content_blocks[:2] == blocks
    assert reply.usage_metadata.items() >= usage.items()
    assert (reply.invalid_tool_calls[0]["args"], result.status) == ('{"a":', "error")


def test_messages_are_removed_and_overwritten(store_messages):
    first, *rest = store_messages(CONVERSATION)
    assert store_messages([RemoveMessage(first["id"])]) == rest
    assert store_messages([RemoveMessage(REMOVE_ALL_MESSAGES), first]) == [first]
    assert store_messages(Overwrite(rest)) == rest


def test_a_tool_call_is_edited_before_it_runs(client, thread):
    paused = client.runs.wait(thread, "agent", input=ask("What is 12 times 11?"), interrupt_before=["tools"])
    call = paused["messages"][-1]
    call["tool_calls"][0]["args"]["b"] = 2
    client.threads.update_state(thread, {"messages": call})
    messages = client.runs.wait(thread, "agent")["messages"]
    assert (messages[1], messages[2]["content"]) == (call, "24")
