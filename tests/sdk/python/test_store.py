import uuid

import pytest
from example import refused, until


@pytest.fixture
def root():
    return uuid.uuid4().hex


def test_an_item_is_put_replaced_and_deleted(client, root):
    client.store.put_item([root, "a b/c"], "tea & cake", {"likes": "green"})
    client.store.put_item([root, "a b/c"], "tea & cake", {"likes": "black"})
    item = client.store.get_item([root, "a b/c"], "tea & cake")
    assert (item["namespace"], item["key"], item["value"]) == ([root, "a b/c"], "tea & cake", {"likes": "black"})
    assert item["created_at"] <= item["updated_at"]
    client.store.delete_item([root, "a b/c"], "tea & cake")
    assert client.store.get_item([root, "a b/c"], "tea & cake") is None


def test_items_and_namespaces_are_searched(client, root):
    for number, shelf in enumerate(["low", "low", "high"]):
        client.store.put_item([root, shelf, "box"], str(number), {"number": number})

    def keys(prefix, **options):
        return sorted(item["key"] for item in client.store.search_items(prefix, **options)["items"])

    assert keys([root, "low"]) == ["0", "1"]
    assert keys([root], filter={"number": {"$gte": 1}}) == ["1", "2"]
    assert sorted(keys([root], limit=2) + keys([root], offset=2)) == ["0", "1", "2"]
    assert client.store.list_namespaces([root], max_depth=2)["namespaces"] == [[root, "high"], [root, "low"]]
    assert client.store.list_namespaces([root], suffix=["low", "*"])["namespaces"] == [[root, "low", "box"]]


def test_filters_reach_into_values(client, root):
    client.store.put_item([root], "near", {"place": {"city": "Seoul", "floor": 2}})
    client.store.put_item([root], "far", {"place": {"city": "Lima", "floor": 2}})
    for wanted in ["Seoul", {"$ne": "Lima"}, {"$in": ["Seoul", "Oslo"]}]:
        [item] = client.store.search_items([root], filter={"place": {"city": wanted}})["items"]
        assert item["key"] == "near"


def test_an_item_expires(client, root):
    client.store.put_item([root], "lasting", {}, ttl=60, index=False)
    client.store.put_item([root], "fleeting", {}, ttl=0.001)
    until(lambda: client.store.get_item([root], "fleeting") is None)
    assert client.store.get_item([root], "lasting")["value"] == {}


def test_options_that_are_not_supported_are_named(client, root):
    calls = {
        "query": lambda: client.store.search_items([root], query="tea"),
        "index": lambda: client.store.put_item([root], "key", {"text": "tea"}, index=["text"]),
        "refresh_ttl": lambda: client.store.get_item([root], "key", refresh_ttl=True),
        "regex": lambda: client.store.search_items([root], filter={"text": {"$regex": "t.*"}}),
    }
    for named, call in calls.items():
        with refused(422, named):
            call()
