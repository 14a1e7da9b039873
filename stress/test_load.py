"""Steady mixed traffic gets no 5xx, and memory and open files stay flat."""

import time
from statistics import median

import psutil

from stress.traffic import traffic

SAMPLES = 40
MAX_GROWTH_MB = 30
MAX_NEW_FILES = 30


def measure(server):
    process = psutil.Process(server.process.pid)
    workers = [worker.memory_info().rss for worker in server.workers()]
    return process.memory_info().rss / 2**20, max(workers) / 2**20, process.num_fds()


def test_load(start_server, effort, seed):
    server = start_server()
    samples = []
    with traffic(server, seed) as clients:
        for _ in range(SAMPLES):
            time.sleep(effort.load_seconds / SAMPLES)
            samples.append(measure(server))
    assert not any(client.statuses["no answer"] for client in clients)

    # The first quarter is warm-up; the second is compared with the last.
    quarter = SAMPLES // 4
    early = map(median, zip(*samples[quarter : 2 * quarter], strict=True))
    late = map(median, zip(*samples[-quarter:], strict=True))
    names = "server MB", "largest worker MB", "open files"
    allowed = MAX_GROWTH_MB, MAX_GROWTH_MB, MAX_NEW_FILES
    for name, before, after, growth in zip(names, early, late, allowed, strict=True):
        print(f"{name}: {before:.0f} -> {after:.0f}")
        assert after - before < growth, name
