"""LangGraph's side of the `breadth` benchmark, which starts this script. README.md describes the workloads.

usage: langgraph_breadth.py CAP_SECONDS

Each input line, "WORKLOAD INTERFACE N", is answered with the median seconds, "over" or "absent".
"""

import asyncio
import gc
import math
import operator
import os
import signal
import sqlite3
import statistics
import sys
import tempfile
import time
import uuid
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack
from typing import Annotated, Any, TypedDict

import psycopg
from langchain_core.language_models.fake_chat_models import GenericFakeChatModel
from langchain_core.messages import AIMessage, HumanMessage, RemoveMessage, trim_messages
from langchain_core.messages.utils import count_tokens_approximately
from langchain_core.tools import tool
from langgraph.channels import DeltaChannel
from langgraph.checkpoint.memory import InMemorySaver
from langgraph.checkpoint.postgres import PostgresSaver
from langgraph.checkpoint.sqlite import SqliteSaver
from langgraph.graph import END, START, StateGraph
from langgraph.graph.message import _messages_delta_reducer, add_messages
from langgraph.prebuilt import ToolNode, tools_condition
from langgraph.store.base import PutOp
from langgraph.store.memory import InMemoryStore
from langgraph.store.postgres import PostgresStore
from langgraph.store.sqlite import SqliteStore
from langgraph.types import Command, Send, StreamWriter, interrupt
from psycopg.conninfo import make_conninfo

MOST_RUNS = 101
ENOUGH_SECONDS = 0.2
KB = 1000
BACKENDS = ("memory", "sqlite", "postgres")
STREAM_MODES = {"subgraphs": "updates", "tokens": "messages"}

Values = dict[str, Any]


def check(condition: bool) -> None:
    if not condition:
        raise AssertionError("wrong result")


def text(number: int, size: int) -> str:
    return str(number).ljust(size, "x")


class Trial:
    """One workload at one size through one interface."""

    def __init__(self, interface: str, cap: float, resources: ExitStack) -> None:
        self.interface = interface
        self.cap = cap
        self.resources = resources
        self.seconds: list[float] = []
        self.began = 0.0

    def repeats(self) -> Iterator[Any]:
        """The configuration of a new thread, for as long as more runs are wanted."""
        while not self.seconds or (len(self.seconds) < MOST_RUNS and time.perf_counter() - self.began < ENOUGH_SECONDS):
            yield new_thread()

    def time(self, run: Callable[..., Any], *arguments: Any) -> Any:
        gc.collect()
        # The signal has no handler, so it ends this process.
        signal.setitimer(signal.ITIMER_REAL, self.cap)
        start = time.perf_counter()
        result = run(*arguments)
        self.seconds.append(time.perf_counter() - start)
        signal.setitimer(signal.ITIMER_REAL, 0)
        self.began = self.began or start
        return result

    def open(self, memory: Any, sqlite: Any, postgres: Any, **options: Any) -> Any:
        if self.interface == "memory":
            return memory(**options)
        if self.interface == "sqlite":
            opening = sqlite.from_conn_string("bench.db", **options)
        else:
            server, name = os.environ["GRAPH_TEST_POSTGRES"], f"bench_{uuid.uuid4().hex}"
            with psycopg.connect(server, autocommit=True) as connection:
                connection.execute(f"CREATE DATABASE {name}")
            opening = postgres.from_conn_string(make_conninfo(server, dbname=name), **options)
        backend = self.resources.enter_context(opening)
        backend.setup()
        return backend

    def compile(self, builder: Any) -> Any:
        has_backend = self.interface in BACKENDS
        return builder.compile(self.open(InMemorySaver, SqliteSaver, PostgresSaver) if has_backend else None)

    def runs(self, builder: Any, first: Values, is_right: Callable[[Any], bool], **events: int) -> None:
        """Times whole runs. `events` has the number of events for each stream."""
        graph = self.compile(builder)

        def count_events(config: Any) -> int:
            mode = STREAM_MODES.get(self.interface, self.interface)
            return sum(1 for _ in graph.stream(first, config, stream_mode=mode, subgraphs=self.interface == "subgraphs"))

        for config in self.repeats():
            if self.interface in events:
                check(self.time(count_events, config) == events[self.interface])
                continue
            check(is_right(self.time(graph.invoke, first, config)))
            if graph.checkpointer:
                check(is_right(graph.get_state(config).values))
                graph.checkpointer.delete_thread(config["configurable"]["thread_id"])


def new_thread() -> Any:
    return {"recursion_limit": 1_000_000, "configurable": {"thread_id": uuid.uuid4().hex}}


def counts(steps: int, tasks: int | None = None) -> dict[str, int]:
    tasks = tasks or steps
    return {"tasks": 2 * tasks, "updates": tasks, "values": steps + 1}


def graph_over(**keys: Any) -> Any:
    schema: Any = TypedDict
    return StateGraph(schema("State", keys))


def loop(node: Any, has_more: Callable[[Any], bool], **keys: Any) -> Any:
    builder = graph_over(**keys)
    builder.add_node("step", node)
    builder.add_edge(START, "step")
    builder.add_conditional_edges("step", lambda state: "step" if has_more(state) else END, ["step", END])
    return builder


def counter(steps: int, **keys: Any) -> Any:
    return loop(lambda state: {"done": state["done"] + 1}, lambda state: state["done"] < steps, done=int, **keys)


def spread(worker: Any, n: int, **keys: Any) -> Any:
    builder = graph_over(**keys)
    builder.add_node("worker", worker)
    builder.add_conditional_edges(START, lambda _: [Send("worker", number) for number in range(n)], ["worker"])
    return builder


def large_state(trial: Trial, n: int) -> None:
    documents = [text(number, KB) for number in range(n)]
    first, last = {"done": 0, "documents": documents}, {"done": 100, "documents": documents}
    trial.runs(counter(100, documents=list), first, lambda end: end == last, **counts(100))


def edited_text(trial: Trial, n: int) -> None:
    edits = 20

    def edit(state: Any) -> Values:
        at = len(state["draft"]) * state["done"] // edits
        return {"done": state["done"] + 1, "draft": state["draft"][:at] + "edit" + state["draft"][at:]}

    first = last = {"done": 0, "draft": "".join(text(number, KB) for number in range(n))}
    for _ in range(edits):
        last = edit(last)
    trial.runs(loop(edit, lambda state: state["done"] != edits, done=int, draft=str), first, lambda end: end == last)


def many_keys(trial: Trial, n: int) -> None:
    keys = [f"k{number}" for number in range(n)]
    builder = loop(
        lambda state: {key: state[key] + 1 for key in keys}, lambda state: state["k0"] < 20, **dict.fromkeys(keys, int)
    )
    trial.runs(builder, dict.fromkeys(keys, 0), lambda end: end == dict.fromkeys(keys, 20), **counts(20))


def custom_reducer(trial: Trial, n: int) -> None:
    def push_all(log: Any, entries: Sequence[Any]) -> Any:
        return [*log, *entries]

    builder = loop(
        lambda state: {"done": state["done"] + 1, "log": text(state["done"], KB)},
        lambda state: state["done"] < n,
        done=int,
        log=Annotated[list, DeltaChannel(push_all, snapshot_frequency=1000)],
    )
    expected = [text(number, KB) for number in range(n)]
    trial.runs(builder, {"done": 0}, lambda end: end["log"] == expected, **counts(n))


def sent_tasks(trial: Trial, n: int) -> None:
    builder = spread(lambda number: {"items": [number]}, n, items=Annotated[list, operator.add])
    trial.runs(builder, {"items": []}, lambda end: end["items"] == list(range(n)), **counts(1, n))


def routed(n: int, router: Any) -> tuple[Any, Values, Callable[[Any], bool]]:
    def message(number: int) -> HumanMessage:
        return HumanMessage(text(number, 100), id=str(number))

    def reply(number: int, writer: StreamWriter) -> Values:
        writer(number)
        return {"messages": [message(n + number)]}

    builder = spread(reply, n, messages=Annotated[list, add_messages])
    builder.add_conditional_edges("worker", router, [END])
    expected = [message(number) for number in range(2 * n)]
    return builder, {"messages": expected[:n]}, lambda end: end["messages"] == expected


def sees_only_its_own(state: Any, n: int) -> str:
    check(len(state["messages"]) == n + 1)
    return END


def routers(trial: Trial, n: int) -> None:
    builder, first, is_right = routed(n, lambda state: sees_only_its_own(state, n))
    trial.runs(builder, first, is_right, **counts(1, n), custom=n)


def async_routers(trial: Trial, n: int) -> None:
    async def router(state: Any) -> str:
        return sees_only_its_own(state, n)

    builder, first, is_right = routed(n, router)
    graph = trial.compile(builder)
    with asyncio.Runner() as runner:
        for config in trial.repeats():
            check(is_right(trial.time(runner.run, graph.ainvoke(first, config))))


def nested(trial: Trial, n: int) -> None:
    # With a reducer, each subgraph would add the whole list to its parent's again.
    inner: Any = lambda state: {"items": [*state["items"], len(state["items"])]}
    for _ in range(10):
        inner = graph_over(items=list).add_node("inner", inner).add_edge(START, "inner").compile()
    builder = loop(inner, lambda state: len(state["items"]) < n, items=list)
    trial.runs(builder, {"items": []}, lambda end: end["items"] == list(range(n)), **counts(n), subgraphs=11 * n)


def tool_results(trial: Trial, n: int) -> None:
    calls = 10

    @tool
    def read(page: int, size: int) -> str:
        """Reads a page."""
        return text(page, size)

    def model(state: Any) -> Values:
        page = len(state["messages"]) // 2
        call = {"id": f"c{page}", "name": "read", "args": {"page": page, "size": n * KB}}
        return {"messages": [AIMessage("done") if page == calls else AIMessage("", tool_calls=[call])]}

    def is_right(end: Any) -> bool:
        return [message.content for message in end["messages"][2::2]] == [text(page, n * KB) for page in range(calls)]

    reducer: Any = _messages_delta_reducer
    builder = graph_over(messages=Annotated[list, DeltaChannel(reducer, snapshot_frequency=1000)])
    builder.add_node("model", model).add_node("tools", ToolNode([read]))
    builder.add_edge(START, "model").add_conditional_edges("model", tools_condition).add_edge("tools", "model")
    trial.runs(builder, {"messages": [HumanMessage("Read.")]}, is_right, **counts(2 * calls + 1))


def long_reply(trial: Trial, n: int) -> None:
    # The fake model makes a token of each word and of each space.
    reply = "word " * (n // 2)

    def model(state: Any) -> Values:
        message = GenericFakeChatModel(messages=iter([reply[:-1]])).invoke(state["messages"])
        check(message.content == reply[:-1])
        return {"messages": [message]}

    builder = graph_over(messages=Annotated[list, add_messages]).add_node("model", model).add_edge(START, "model")
    trial.runs(builder, {"messages": [HumanMessage("Talk.")]}, bool, tokens=n - 1)


def trimming(trial: Trial, n: int) -> None:
    kept, each = 20, count_tokens_approximately([HumanMessage(text(0, 400))])

    def slide(state: Any) -> Values:
        messages = state["messages"]
        fitting = trim_messages(messages, max_tokens=kept * each + each // 2, token_counter=count_tokens_approximately)
        removals = [RemoveMessage(message.id) for message in messages[: len(messages) - len(fitting)]]
        return {"messages": [*removals, HumanMessage(text(state["done"], 400))], "done": state["done"] + 1}

    builder = loop(slide, lambda state: state["done"] < n, done=int, messages=Annotated[list, add_messages])
    expected = [text(number, 400) for number in range(n)][-kept - 1 :]
    trial.runs(builder, {"done": 0}, lambda end: [m.content for m in end["messages"]] == expected, **counts(n))


def short_runs(trial: Trial, n: int) -> None:
    graph = trial.compile(counter(3))
    for _ in trial.repeats():
        threads = [new_thread() for _ in range(n)]
        ends = trial.time(lambda threads: [graph.invoke({"done": 0}, thread) for thread in threads], threads)
        check(ends == [{"done": 3}] * n)


def forks(trial: Trial, n: int) -> None:
    graph = trial.compile(counter(10))

    def fork_all(config: Any) -> None:
        for _ in range(n):
            check(graph.invoke(None, graph.get_state(config).parent_config) == {"done": 10})

    for config in trial.repeats():
        graph.invoke({"done": 0}, config)
        trial.time(fork_all, config)


def questions(trial: Trial, n: int) -> None:
    graph = trial.compile(spread(lambda number: {"done": interrupt(number)}, n, done=Annotated[int, operator.add]))

    def both_calls(config: Any) -> Any:
        asked = graph.invoke({"done": 0}, config)["__interrupt__"]
        return graph.invoke(Command(resume={question.id: question.value for question in asked}), config)

    for config in trial.repeats():
        check(trial.time(both_calls, config) == {"done": sum(range(n))})


def history(trial: Trial, n: int) -> None:
    graph, config = trial.compile(counter(n)), new_thread()
    graph.invoke({"done": 0}, config)
    for _ in trial.repeats():
        snapshots = trial.time(list, graph.get_state_history(config))
        check([snapshot.values["done"] for snapshot in snapshots[:-1]] == list(range(n, -1, -1)))


def find_last(trial: Trial, n: int, search: Values, **options: Any) -> None:
    store = trial.open(InMemoryStore, SqliteStore, PostgresStore, **options)
    for first in range(0, n, 500):
        numbers = range(first, min(n, first + 500))
        store.batch([PutOp(("users", str(i // 100)), str(i), {"number": i, "text": text(i, 200)}) for i in numbers])
    for _ in trial.repeats():
        check(trial.time(lambda: store.search(("users",), limit=10, **search))[0].value["number"] == n - 1)


def store_filter(trial: Trial, n: int) -> None:
    find_last(trial, n, {"filter": {"number": n - 1}})


def store_similar(trial: Trial, n: int) -> None:
    roots = [math.sqrt(at) for at in range(1, 129)]

    def waves(texts: Sequence[str]) -> list[list[float]]:
        return [[math.cos(number * root) for root in roots] for number in (int(one.rstrip("x")) for one in texts)]

    # "flat" is an exact search, as ours is.
    index = {"dims": len(roots), "embed": waves, "fields": ["text"], "ann_index_config": {"kind": "flat"}}
    find_last(trial, n, {"query": text(n - 1, 200)}, index=index)


def drawing(trial: Trial, n: int) -> None:
    builder, last = graph_over(is_good=bool), START
    for stage in range(n // 5):
        a, b, c, d, e = names = [f"{letter}{stage}" for letter in "abcde"]
        for name in names:
            builder.add_node(name, lambda _: {})
        builder.add_edge(last, a).add_edge(a, b).add_edge(a, c).add_edge([b, c], d)
        builder.add_conditional_edges(d, lambda state: state["is_good"], {True: e, False: a})
        last = e
    graph = builder.add_edge(last, END).compile()
    draw = operator.methodcaller("draw_mermaid" if trial.interface == "mermaid" else "draw_ascii")
    for _ in trial.repeats():
        picture = trial.time(lambda: draw(graph.get_graph()))
        check(all(f"e{stage}" in picture for stage in range(n // 5)))


def answer(workload: str, interface: str, n: int, cap: float) -> None:
    """Measures in a process of its own, which the cap can end."""
    # Its SQLite store ranks with an extension, which not every build of Python can load.
    loads_extensions = hasattr(sqlite3.Connection, "enable_load_extension")
    if interface in ("svg", "dot") or ((workload, interface) == ("store_similar", "sqlite") and not loads_extensions):
        print("absent", flush=True)
        return
    with tempfile.TemporaryDirectory() as folder:
        child = os.fork()
        if child == 0:
            os.chdir(folder)
            with ExitStack() as resources:
                trial = Trial(interface, cap, resources)
                globals()[workload](trial, n)
            print(statistics.median(trial.seconds), flush=True)
            os._exit(0)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
    if code == -signal.SIGALRM:
        print("over", flush=True)
    elif code:
        sys.exit(f"{workload} through {interface} failed")


def main() -> None:
    cap = float(sys.argv[1])
    # Keeps the imported modules out of each collection, and out of each child's copied pages.
    gc.freeze()
    print("ready", flush=True)
    for line in sys.stdin:
        workload, interface, n = line.split()
        answer(workload, interface, int(n), cap)


if __name__ == "__main__":
    main()
