"""How a peer that times itself talks to the benchmark."""

import json
import sys
import time
from collections.abc import Callable
from typing import Any

# Whatever the peer's libraries print must stay out of the replies.
replies = sys.stdout
sys.stdout = sys.stderr


def time_on_request(work: Callable[[], Any], error_of: Callable[[Any], float]) -> None:
    """For each line read, reply with the seconds that `work` takes and the error of its result."""
    print("ready", file=replies, flush=True)
    for _ in sys.stdin:
        start = time.perf_counter()
        result = work()
        measurement = [time.perf_counter() - start, float(error_of(result))]
        print(json.dumps(measurement), file=replies, flush=True)
