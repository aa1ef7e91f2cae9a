import os
from collections import Counter

from distributed import WorkerPlugin


class Crash(WorkerPlugin):
    """A file named for a kind of task ends the first worker to finish two of that kind."""

    def __init__(self, folder):
        self.folder, self.finished = folder, Counter()

    def transition(self, key, start, finish, **_):
        order = self.folder / str(key).partition("-")[0]
        if (start, finish) == ("executing", "memory") and order.exists():
            self.finished[order] += 1
            if self.finished[order] == 2:
                order.unlink()
                os._exit(1)
