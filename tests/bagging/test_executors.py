import threading

import pytest

from bagwood.bagging import Threads, executors


@pytest.fixture(autouse=True)
def many_cores(monkeypatch):
    monkeypatch.setattr(executors, "_MOST_THREADS", 32)


@pytest.mark.parametrize("n_threads", [1, 2, 7, 64])
@pytest.mark.parametrize("n", [0, 1, 5, 1000])
def test_blocks_come_back_in_order(n_threads, n):
    blocks = Threads(n_threads).map_blocks(lambda block: range(n)[block], n, 3)
    assert [i for block in blocks for i in block] == list(range(n))


def test_the_caller_shares_the_blocks_and_no_thread_outlasts_them():
    meeting = threading.Barrier(3, timeout=30)

    def meet(block):
        meeting.wait()
        return threading.current_thread()

    helpers = set(Threads(3).map_blocks(meet, 3, 1)) - {threading.current_thread()}
    assert len(helpers) == 2
    assert not any(thread.is_alive() for thread in helpers)


@pytest.mark.parametrize("on_caller", [True, False])
def test_an_error_in_any_thread_reaches_the_caller(on_caller):
    meeting, caller = threading.Barrier(2, timeout=30), threading.current_thread()

    def fail(block):
        meeting.wait()
        if (threading.current_thread() is caller) == on_caller:
            raise IndexError("in the task")

    with pytest.raises(IndexError, match="in the task"):
        Threads(2).map_blocks(fail, 2, 1)


def test_threads_follow_the_work_up_to_n_jobs_and_the_cores():
    assert [Threads.for_work(64, s, 1).n_workers for s in (0, 2, 3, 100, 1e9)] == [1, 1, 2, 10, 32]
    assert Threads.for_work(5, 1e9).n_workers == 5
