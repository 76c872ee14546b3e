"""Starting `keeneye` as a fork of a process that has already imported most of it, and its libraries.

It is still a process of its own, with only the variables that it is given, and it starts seconds sooner.
"""

import multiprocessing
import os
import runpy
import subprocess
import sys
from pathlib import Path


class Fork:
    """As much of `subprocess.Popen` as the tests use, with files for streams, in a session of its own."""

    def __init__(self, command, stdin, stdout, stderr, cwd, env):
        context = multiprocessing.get_context("forkserver")
        context.set_forkserver_preload(["tests.support.preloaded"])
        self._command = [str(word) for word in command]
        begun, begins = context.Pipe(duplex=False)
        self._child = context.Process(target=_become, args=(self._command, [stdin, stdout, stderr], cwd, env, begins))
        self._child.start()
        begins.close()
        with begun:
            self.pid = begun.recv()

    @property
    def returncode(self):
        return self._child.exitcode

    def poll(self):
        return self.returncode

    def wait(self, timeout=None):
        self._child.join(timeout)
        if self.returncode is None:
            raise subprocess.TimeoutExpired(self._command, timeout)
        return self.returncode

    def send_signal(self, number):
        if self.returncode is None:
            os.kill(self.pid, number)

    def kill(self):
        self._child.kill()


def _become(command, streams, cwd, env, begins):
    os.setsid()
    with begins:
        begins.send(os.getpid())
    for descriptor, path in enumerate(streams):
        os.dup2(os.open(path, os.O_RDWR | os.O_CREAT | os.O_APPEND), descriptor)
    sys.stdin, sys.argv, sys.dont_write_bytecode = os.fdopen(0), command, False
    os.chdir(cwd)
    os.environ.clear()
    os.environ.update(env)
    sys.path[:0] = filter(None, [str(Path(command[0]).parent), env.get("PYTHONPATH")])  # as Python would
    runpy.run_path(command[0], run_name="__main__")
