"""LangGraph's own stand-in for a graph that runs on a server."""

import uuid

import pytest
from example import REPORT, ask, texts
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.graph import START, MessagesState, StateGraph
from langgraph.pregel.remote import RemoteException, RemoteGraph
from langgraph.types import Command


@pytest.fixture
def config():
    return {"configurable": {"thread_id": str(uuid.uuid4())}}


@pytest.fixture
def agent(client):
    return RemoteGraph("agent", sync_client=client)


@pytest.fixture
def report(client):
    return RemoteGraph("report", sync_client=client)


def test_it_is_invoked_and_streamed(agent):
    assert texts(agent.invoke(ask("What is 12 times 11?")))[-1] == "12 times 11 is 132."
    assert [list(update) for update in agent.stream(ask("Hi"))] == [["model"]]
    chunks = agent.stream(ask("Hi there"), stream_mode="messages")
    assert "".join(chunk["content"] for chunk, _ in chunks) == "You said: Hi there"


def test_it_pauses_and_resumes(report, config):
    report.invoke({"topic": "tea", "review": True}, config)
    state = report.get_state(config)
    assert (state.next, state.interrupts[0].value["report"]) == (("review",), REPORT)
    assert report.invoke(Command(resume=False), config)["report"] == "Withdrawn."


def test_it_travels_in_time(report, config):
    report.invoke({"topic": "tea"}, config)
    [before_writing] = (state for state in report.get_state_history(config) if state.next == ("write",))
    fork = report.update_state(before_writing.config, {"topic": "mate"})
    assert report.invoke(None, fork)["report"] == "A report on mate, from 3 notes."


def test_it_is_drawn(report):
    assert "subgraph write" in report.get_graph(xray=True).draw_mermaid()


def test_it_raises_failures(report):
    with pytest.raises(RemoteException, match="plan"):
        report.invoke({"topic": "fail"})


def test_it_is_a_node_of_a_python_graph(agent, config):
    builder = StateGraph(MessagesState).add_node("remote", agent).add_edge(START, "remote")
    parent = builder.compile(checkpointer=InMemorySaver())
    parent.invoke(ask("What is 12 times 11?"), config)
    messages = parent.invoke(ask("Thanks"), config)["messages"]
    assert [message.type for message in messages] == ["human", "ai", "tool", "ai", "human", "ai"]
    assert messages[1].tool_calls[0]["args"] == {"a": 12, "b": 11}
