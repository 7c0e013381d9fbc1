"""Crashes the interpreter under several layers of C, with threads waiting."""
import ctypes
import json
import queue
import threading
import time


def describe(order):
    return sorted([1, 2], key=lambda n: ctypes.string_at(n))


inbox = queue.Queue()
for target in (inbox.get, inbox.get, threading.Event().wait, lambda: time.sleep(1000)):
    threading.Thread(target=target, daemon=True).start()
time.sleep(0.2)
json.dumps({"orders": [[object()]]}, default=describe)
