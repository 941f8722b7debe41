# SPDX-License-Identifier: GPL-2.0-or-later
"""The parent of every process in a sandbox.

As a subreaper it stays the ancestor of whatever detaches (jobs, hung logins),
so it can end exactly what the sandbox started.

It also listens on each node's SSH port and starts `sshd -i` for a connection,
as systemd's sshd@.service does. That costs what sshd's own fork and re-exec
would, and gives each of thousands of nodes its own socket and configuration.
"""

import ctypes
import json
import os
import resource
import selectors
import shutil
import signal
import socket
import time
from functools import partial
from typing import Optional

from . import processes, ssh
from .cluster import Cluster, Node

PR_SET_CHILD_SUBREAPER = 36
PTRACE_DETACH = 17
PTRACE_SEIZE = 0x4206
PTRACE_O_TRACEEXIT = 0x40

libc = ctypes.CDLL(None)
libc.ptrace.argtypes = [ctypes.c_long] * 4
libc.prctl.argtypes = [ctypes.c_long] * 5


def spawn(argv: list[str], env: dict[str, str], fds: dict[int, int]) -> int:
    return os.posix_spawn(
        argv[0], argv, env, setsid=True,
        setsigdef=signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP},
        file_actions=[(os.POSIX_SPAWN_DUP2, source, target)
                      for target, source in fds.items()])


class Supervisor:
    """Each do_ method is a request that control.ask() can make."""

    def __init__(self, cluster: Cluster) -> None:
        self.cluster = cluster
        self.nodes = {node.name: node for node in cluster.nodes}
        self.selector = selectors.DefaultSelector()
        self.services: dict[str, int] = {}
        self.doors: dict[str, socket.socket] = {}
        self.pinned: set[int] = set()
        self.running = True

    def do_start(self, name: str, argv: list[str],
                 env: dict[str, str]) -> None:
        if name not in self.services:
            env[processes.SERVICE_MARK] = str(self.cluster.dir)
            with open(self.cluster.dir / "log" / f"{name}.log", "ab") as log:
                self.services[name] = spawn(
                    argv, env, {1: log.fileno(), 2: log.fileno()})

    def do_services(self) -> dict[str, int]:
        return self.services

    def do_doors(self, names: list[str], mode: str) -> None:
        """Makes these nodes' SSH ports "open", "mute" or "refused"."""
        for name in names:
            if old := self.doors.pop(name, None):
                if old in self.selector.get_map():
                    self.selector.unregister(old)
                old.close()
            if mode == "refused":
                continue
            node = self.nodes[name]
            door = self.doors[name] = socket.create_server(
                (node.address, self.cluster.ports["ssh"]))
            door.setblocking(False)
            if mode == "open":
                self.selector.register(door, selectors.EVENT_READ,
                                       partial(self.log_in, door, node))

    def do_pin(self, pid: int) -> None:
        """Makes a process outlive SIGKILL, as one in a hung driver does.

        A traced process stops on its way out until its tracer lets it go.
        Where tracing is forbidden it is left merely ignoring other signals.
        """
        if libc.ptrace(PTRACE_SEIZE, pid, 0, PTRACE_O_TRACEEXIT) == 0:
            self.pinned.add(pid)

    def do_kill(self, pids: list[int]) -> None:
        for pid in pids:
            processes.send(pid)
            if pid in self.pinned:
                self.pinned.remove(pid)
                libc.ptrace(PTRACE_DETACH, pid, 0, 0)

    def do_clear(self, spare: list[str]) -> None:
        """Ends every process of the sandbox but the services in spare."""
        cluster = self.cluster
        homes = [cluster.home(node) for node in cluster.nodes]
        spared = frozenset(pid for name, pid in self.services.items()
                           if name in spare)
        deadline = time.monotonic() + 20
        while pids := (processes.descendants(os.getpid(), spared)
                       + processes.stand_ins(homes)
                       + processes.marked(processes.ON_MARK, cluster.dir)):
            if time.monotonic() > deadline:
                raise TimeoutError(f"processes {pids} will not end")
            self.do_kill(pids)
            time.sleep(0.01)
            self.reap()
        self.reap()

    def do_quit(self) -> None:
        self.running = False
        self.do_doors(list(self.doors), "refused")
        self.do_clear([])

    def log_in(self, door: socket.socket, node: Node) -> None:
        with door.accept()[0] as connection:
            argv, env = ssh.server_command(self.cluster, node)
            spawn(argv, env, {0: connection.fileno(), 1: connection.fileno()})

    def answer(self, listener: socket.socket) -> None:
        with listener.accept()[0] as connection:
            connection.settimeout(10)
            with connection.makefile() as lines:
                request, *args = json.loads(lines.readline())
            self.reap()
            try:
                reply = {"result": getattr(self, f"do_{request}")(*args)}
            except OSError as error:
                reply = {"error": f"{request}: {error}"}
            connection.sendall(json.dumps(reply).encode() + b"\n")

    def reap(self) -> None:
        while True:
            try:
                pid, status = os.waitpid(-1, os.WNOHANG)
            except ChildProcessError:
                return
            if pid == 0:
                return
            if not os.WIFSTOPPED(status):
                self.pinned.discard(pid)
                self.services = {name: other for name, other
                                 in self.services.items() if other != pid}
            elif pid not in self.pinned:
                libc.ptrace(PTRACE_DETACH, pid, 0, 0)

    def serve(self, listener: socket.socket, owner: Optional[int]) -> None:
        """Runs until asked to quit, or the owner or the folder is gone."""
        self.selector.register(listener, selectors.EVENT_READ,
                               partial(self.answer, listener))
        wakeup, alarm = socket.socketpair()
        alarm.setblocking(False)
        signal.set_wakeup_fd(alarm.fileno(), warn_on_full_buffer=False)
        signal.signal(signal.SIGCHLD, lambda *_: None)
        signal.signal(signal.SIGTERM,
                      lambda *_: setattr(self, "running", False))
        self.selector.register(wakeup, selectors.EVENT_READ,
                               partial(wakeup.recv, 4096))
        while self.running and self.cluster.dir.exists():
            for key, _ in self.selector.select(1):
                try:
                    key.data()
                except (OSError, ValueError) as error:
                    print(error, flush=True)
            self.reap()
            if owner and not os.path.exists(f"/proc/{owner}"):
                self.do_quit()
                shutil.rmtree(self.cluster.dir)


def _detach(cluster: Cluster, keep: int) -> None:
    """Lets go of the caller's terminal and pipes, which bats waits on."""
    os.setsid()
    os.chdir("/")
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(os.open(cluster.dir / "log/supervisor.log",
                    os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o644), 1)
    os.dup2(1, 2)
    os.closerange(3, keep)
    os.closerange(keep + 1, max(map(int, os.listdir("/proc/self/fd"))) + 1)


def start(cluster: Cluster, owner: Optional[int]) -> None:
    """Leaves a supervisor running in the background, ready for requests."""
    hard = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
    resource.setrlimit(resource.RLIMIT_NOFILE,
                       (min(len(cluster.nodes) + 4096, hard), hard))
    with socket.socket(socket.AF_UNIX) as listener:
        listener.bind(str(cluster.dir / "run/control"))
        os.chmod(cluster.dir / "run/control", 0o600)
        listener.listen(1024)
        if os.fork():
            return
        _detach(cluster, listener.fileno())
        libc.prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
        supervisor = Supervisor(cluster)
        try:
            supervisor.serve(listener, owner)
        finally:
            supervisor.do_quit()
        os._exit(0)
