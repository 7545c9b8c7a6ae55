"""The peers' end of timing.py's protocol: a line of JSON with the workload, then a line of settings per round."""

import json
import os
import sys
import time

# Libraries' output goes to standard error, so that it is not parsed as a response.
_responses = os.fdopen(os.dup(1), "w", buffering=1)
os.dup2(2, 1)


def read_workload():
    return json.loads(sys.stdin.readline())


def serve_rounds(name, run_round):
    print(name, file=_responses)
    for line in sys.stdin:
        settings = {key: int(value) for key, value in (setting.split("=") for setting in line.split())}
        start_time = time.perf_counter()
        run_round(**settings)
        print(time.perf_counter() - start_time, file=_responses)
