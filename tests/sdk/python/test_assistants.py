import jsonschema
import pytest
from example import ask, refused


def test_each_graph_is_an_assistant(client):
    assert [found["assistant_id"] for found in client.assistants.search()] == ["agent", "report"]
    assert client.assistants.count() == 2
    assert client.assistants.search(graph_id="report") == [client.assistants.get("report")]
    assert client.assistants.search(limit=1, response_format="object")["next"] == "1"
    with refused(404):
        client.assistants.get("nobody")


def test_the_graph_has_its_nodes_and_edges(client):
    graph = client.assistants.get_graph("report")
    assert {node["id"] for node in graph["nodes"]} == {"__start__", "plan", "research", "write", "review", "__end__"}
    assert {(edge["source"], edge["target"], edge["conditional"]) for edge in graph["edges"]} == {
        ("__start__", "plan", False),
        ("plan", "research", True),
        ("research", "write", False),
        ("write", "review", True),
        ("write", "__end__", True),
        ("review", "__end__", False),
    }


@pytest.mark.parametrize("xray", [True, 1])
def test_xray_opens_subgraphs(client, xray):
    graph = client.assistants.get_graph("report", xray=xray)
    edges = {(edge["source"], edge["target"]) for edge in graph["edges"]}
    assert ("write:draft", "write:polish") in edges
    assert {end for edge in edges for end in edge} == {node["id"] for node in graph["nodes"]}


def test_schemas_describe_what_goes_in_and_out(client):
    schemas = client.assistants.get_schemas("report")
    assert schemas["input_schema"]["properties"].keys() == {"topic", "review", "delay_ms"}
    assert schemas["output_schema"]["properties"] == {"report": {"type": "string"}}
    with pytest.raises(jsonschema.ValidationError):
        jsonschema.validate({"delay_ms": "long"}, schemas["input_schema"])

    output = client.runs.wait(None, "agent", input=ask("What is 12 times 11?"))
    jsonschema.validate(output, client.assistants.get_schemas("agent")["output_schema"])
