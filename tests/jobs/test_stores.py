"""One suite for both stores."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from passdown.jobs.client import Client
from passdown.jobs.stores.protocol import Change, Delivery


@pytest.fixture
def store(client):
    return client.store


def test_values_are_written_replaced_and_deleted(store):
    assert store.commit(Change(values={"a": b"1", "b": b"\x00\xff", "c": b"3"}))
    assert store.commit(Change(values={"a": b"2", "c": None}))
    assert store.read("missing", "a", "b", "c", "a")[1] == [None, b"2", b"\x00\xff", None, b"2"]


@pytest.mark.parametrize("expected", [{"a": b"other"}, {"a": None}, {"a": b"1", "missing": b"1"}])
def test_a_change_with_a_false_expectation_writes_nothing(store, expected):
    store.commit(Change(values={"a": b"1"}))
    change = Change(expected, {"a": b"2"}, {("index", "m"): 1}, {"count": 1}, [Delivery("normal", "id", 5)])

    assert not store.commit(change)
    assert store.read("a")[1] == [b"1"]
    assert (store.size("index"), store.counters(), store.oldest_delivery("normal")) == (0, {}, None)


def test_racing_writers_lose_no_update(setup):
    def add_twenty(_):
        with Client() as client:
            for _ in range(20):
                while True:
                    [value] = client.store.read("n")[1]
                    if client.store.commit(Change({"n": value}, {"n": b"%d" % (int(value or 0) + 1)})):
                        break

    with ThreadPoolExecutor(4) as pool, Client() as client:
        list(pool.map(add_twenty, range(4)))
        assert client.store.read("n")[1] == [b"80"]


def test_an_index_is_ordered_by_score(store):
    now = 1_800_000_000.123456
    store.commit(Change(scores={("i", "b"): now, ("i", "a"): 1, ("i", "c"): now + 1e-6, ("i", "gone"): 2}))
    store.commit(Change(scores={("i", "gone"): None, ("other", "x"): 0}))

    assert store.lowest("i", 10, up_to=now) == [("a", 1), ("b", now)]
    assert store.lowest("i", 1) == [("a", 1)]
    assert [member for member, _ in store.highest("i", 2)] == ["c", "b"]
    assert store.size("i") == 3


def test_counters_add_up(store):
    store.commit(Change(counts={"a": 2}))
    store.commit(Change(counts={"a": 3, "b": 1}))
    assert store.counters() == {"a": 5, "b": 1}


def test_the_head_of_a_queue_is_its_oldest_message(store):
    store.commit(Change(deliveries=[Delivery("normal", "a", 10.5), Delivery("normal", "b", 20)]))
    assert (store.oldest_delivery("normal"), store.oldest_delivery("urgent")) == (10.5, None)


def test_a_watcher_is_woken_by_another_client(store):
    changed = threading.Event()
    listening = threading.Event()
    with store.watch("key", lambda: (changed if listening.is_set() else listening).set()), Client() as other:
        assert listening.wait(60)
        other.store.commit(Change(values={"key": b"1"}, announced=["key"]))
        assert changed.wait(60)


def test_a_read_takes_thousands_of_keys(store):
    assert store.read(*map(str, range(40_000)))[1] == [None] * 40_000
