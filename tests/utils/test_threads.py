"""The thread pools keep the order of results, and lose no exception."""

import threading

import pytest

from bench.utils import threads


@pytest.fixture(params=[1, 3], autouse=True)
def thread_count(request, monkeypatch):
    monkeypatch.setattr(threads, "get_thread_count", lambda: request.param)
    return request.param


def test_map_keeps_the_order_and_raises_the_first_exception():
    assert threads.map_in_threads(int, "31415") == [3, 1, 4, 1, 5]
    with pytest.raises(ValueError, match="'a'"):
        threads.map_in_threads(int, "3ab")


def test_background_calls_finish_before_the_block_ends(thread_count):
    thread_ids = []
    with threads.run_in_background() as submit:
        for _ in range(20):
            submit(lambda: thread_ids.append(threading.get_ident()))
    assert len(thread_ids) == 20
    assert (threading.get_ident() in thread_ids) == (thread_count == 1)


def test_exception_of_a_background_call_reaches_the_caller():
    with pytest.raises(ZeroDivisionError), threads.run_in_background() as submit:
        submit(lambda: 1 / 0)
