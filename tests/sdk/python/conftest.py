import pytest
from example import Example


@pytest.fixture(scope="session")
def server(tmp_path_factory):
    with Example(tmp_path_factory.mktemp("server")) as example:
        yield example


@pytest.fixture
def client(server):
    with server.client() as client:
        yield client


@pytest.fixture
def thread(client):
    thread = client.threads.create()["thread_id"]
    yield thread
    # Deleting a thread ends its runs, of which some would take minutes.
    if client.threads.search(ids=[thread]):
        client.threads.delete(thread)
