"""Child processes that log to a file and never outlive their test."""

import contextlib
import os
import random
import signal
import socket
import subprocess

from tests.support.forking import Fork
from tests.support.waiting import until


def free_port():
    """Below the range that the kernel hands to outgoing connections, so none takes it while a server starts."""
    while True:
        port = random.SystemRandom().randrange(15000, 32000)
        with socket.socket() as probe, contextlib.suppress(OSError):
            probe.bind(("127.0.0.1", port))
            return port


class Process:
    def __init__(self, command, log, forked=False, **options):
        self.name = " ".join(map(str, command))
        self._log = log
        if forked:
            self._child = Fork(command, os.devnull, log, log, **options)
            return
        with log.open("ab") as output:
            self._child = subprocess.Popen(
                command, stdin=subprocess.DEVNULL, stdout=output, stderr=output, start_new_session=True, **options
            )

    @property
    def pid(self):
        return self._child.pid

    @property
    def running(self):
        return self._child.poll() is None

    def require_running(self):
        __tracebackhide__ = True
        if not self.running:
            raise AssertionError(f"{self.name} exited with {self._child.returncode}:\n{self._last_words()}")

    def wait_until(self, ready):
        try:
            until(lambda: not self.running or ready(), f"{self.name} to start", timeout=90)
        except AssertionError as error:
            error.add_note(self._last_words())
            raise
        self.require_running()

    def send(self, signal_number):
        """For instance SIGSTOP, to freeze it."""
        self._child.send_signal(signal_number)

    def stop(self, signal_number=signal.SIGTERM):
        """Asks it to end, and returns its exit status."""
        self.send(signal_number)
        try:
            return self._child.wait(timeout=30)
        finally:
            self.kill()

    def kill(self):
        """Ends it and its children without warning."""
        if self.running:
            os.killpg(self._child.pid, signal.SIGKILL)
            self._child.wait()

    def _last_words(self):
        return self._log.read_text(errors="replace")[-4000:]
