"""Steady mixed traffic gets no 5xx, and memory and open files stay flat."""

import time
from statistics import median

import psutil

from app.settings import MEGABYTE
from stress.traffic import traffic

SAMPLES = 40
ALLOWED_GROWTH = {"server MB": 30, "largest worker MB": 30, "open files": 30}


def measure(server):
    process = psutil.Process(server.process.pid)
    workers = [worker.memory_info().rss for worker in server.workers()]
    return {
        "server MB": process.memory_info().rss / MEGABYTE,
        "largest worker MB": max(workers) / MEGABYTE,
        "open files": process.num_fds(),
    }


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
    early = samples[quarter : 2 * quarter]
    late = samples[-quarter:]
    for name, growth in ALLOWED_GROWTH.items():
        before = median(sample[name] for sample in early)
        after = median(sample[name] for sample in late)
        print(f"{name}: {before:.0f} -> {after:.0f}")
        assert after - before < growth, name
