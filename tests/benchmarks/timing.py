import statistics
import time


def side_by_side(*functions, repeats=5):
    """The median seconds of each function, taken in turn after one warm-up of each."""
    times = [[] for _ in functions]
    for _ in range(repeats + 1):
        for function, own in zip(functions, times, strict=True):
            start = time.perf_counter()
            function()
            own.append(time.perf_counter() - start)
    return [statistics.median(own[1:]) for own in times]
