# SPDX-License-Identifier: GPL-2.0-or-later
"""The sweep, as the head node sees it."""

import base64
import hmac
import os
from dataclasses import replace

from . import peers
from .lab import BARE_COMMANDS
from .meter import compare, measure, peak_memory

LIST = "nvidia-smi -L"
TIMEOUT_S = 10
KNOWN_HOSTS_LINES = 10000
FAR_NODES = 10000


def beside_peers(lab, report):
    """a deep sweep beside clush, pdsh and gpu_checker.py"""
    cluster = lab.cluster()
    commands = {f"gpu-checker sweep, {cluster.size} nodes": cluster.sweep()}
    for peer, line, goal in ((peers.clush, LIST, "cpu_s"), (peers.clush, LIST, "wall_s"),
                             (peers.clush, BARE_COMMANDS, "wall_s"),
                             (peers.pdsh, BARE_COMMANDS, "wall_s")):
        fanout = peers.best_fanout(peer, cluster, line, goal)
        label = f"{peer.__name__}, {LIST if line == LIST else 'all commands'}, fan-out {fanout}"
        commands[label] = peer(cluster, fanout, line)
    costs = compare(commands.values(), lab.rounds)
    for label, cost in zip(commands, costs):
        report.cost(label, cost)
    # One fan-out may be the best for both CPU and wall time, or each may have its own.
    ours, *listing, clush, pdsh = costs
    report.target(f"CPU / clush, {LIST}", ours.cpu_s / min(cost.cpu_s for cost in listing), 0.25)
    report.target(f"wall / clush, {LIST}", ours.wall_s / min(cost.wall_s for cost in listing), 1)
    report.target("wall / clush, all commands", ours.wall_s / clush.wall_s, 1)
    report.figure("wall / pdsh, all commands", ours.wall_s / pdsh.wall_s)
    if why := peers.why_no_script():
        report.note("gpu_checker.py", f"skipped: {why}")
        return
    script = measure(peers.script(cluster, lab.scratch("script")))
    report.cost(f"gpu_checker.py, {LIST}, one run", script)
    report.figure("wall / gpu_checker.py", ours.wall_s / script.wall_s)


def beside_earlier(lab, report):
    """a sweep beside that of an earlier build"""
    if not (earlier := os.environ.get("GPU_CHECKER_BEFORE")):
        report.note("the earlier program", "skipped: GPU_CHECKER_BEFORE is not set")
        return
    cluster = lab.cluster()
    theirs = cluster.sweep(misc={"state_dir": lab.scratch("earlier")})
    theirs = replace(theirs, argv=[earlier, *theirs.argv[1:]])
    measure(theirs)
    ours, before = compare([cluster.sweep(), theirs], lab.rounds)
    report.cost(f"this program, {cluster.size} nodes", ours)
    report.cost("the earlier program", before)
    report.target("CPU / the earlier program", ours.cpu_s / before.cpu_s, 1.1)
    report.figure("wall / the earlier program", ours.wall_s / before.wall_s)


def with_hung_nodes(lab, report):
    """a sweep with a fifth of the nodes permanently hung"""
    cluster = lab.cluster()
    hung = cluster.names[4::5]
    settings = {"misc": {"check_timeout_s": TIMEOUT_S}, "drain": {"max_drained_nodes": len(hung)}}
    [healthy] = compare([cluster.sweep(**settings)], lab.rounds)
    cluster.spoil(hung, "hang")
    # A node is drained only when a second probe has confirmed its fault.
    broken = measure(cluster.ours(["sweep", "--json"], '"action": "drained"', len(hung),
                                  **settings))
    report.cost("none hung", healthy)
    report.cost(f"{len(hung)} hung, confirmed and drained, one run", broken)
    report.target(f"more, in timeouts of {TIMEOUT_S} s",
                  (broken.wall_s - healthy.wall_s) / TIMEOUT_S, 3)


def with_faulty_nodes(lab, report):
    """a sweep of ten times the nodes, a quarter of which get drained"""
    cluster = lab.cluster(large=True)
    faulty = cluster.names[3::4]
    settings = {"drain": {"max_drained_nodes": len(faulty)}}
    healthy = measure(cluster.sweep(**settings))
    cluster.spoil(faulty, "xid=79")
    broken = measure(cluster.ours(["sweep", "--json"], '"action": "drained"', len(faulty),
                                  **settings))
    report.cost(f"{cluster.size} healthy nodes, one run", healthy)
    report.cost(f"{len(faulty)} with an Xid, confirmed and drained, one run", broken)
    report.target("wall, faulty / healthy", broken.wall_s / healthy.wall_s, 2)


def _hashed_line(name, key):
    salt = os.urandom(20)
    digest = hmac.digest(salt, name.encode(), "sha1")
    return f"|1|{base64.b64encode(salt).decode()}|{base64.b64encode(digest).decode()} {key}"


def _hashing_sweep(cluster):
    """The nodes come last, by name and address. All lines have one key, as cloned nodes do."""
    key = (cluster.dir / "ssh/host_key.pub").read_text()
    names = [f"[{host}]:{cluster.port}" for pair in cluster.addresses.items() for host in pair]
    others = [f"other{number}" for number in range(KNOWN_HOSTS_LINES - len(names))]
    path = cluster.dir / "ssh/hashed_known_hosts"
    path.write_text("".join(_hashed_line(name, key) for name in others + names))
    return cluster.sweep(ssh={"known_hosts": path, "host_key_checking": "strict"})


def at_scale(lab, report):
    """ten times the nodes, and a long hashed known_hosts"""
    small, large = lab.cluster(), lab.cluster(large=True)
    hashing = _hashing_sweep(large)
    [few] = compare([small.sweep()], lab.rounds)
    many = measure(large.sweep())
    hashed, cached = measure(hashing), measure(hashing)
    report.cost(f"{small.size} nodes", few)
    report.cost(f"{large.size} nodes, one run", many)
    report.cost(f"the same, with {KNOWN_HOSTS_LINES} hashed lines", hashed)
    report.cost("the next sweep, with the cache of their matches", cached)
    report.target(f"CPU a node, {large.size} / {small.size}",
                  many.cpu_s / large.size / (few.cpu_s / small.size), 1.3)
    report.figure("ms a node added by the hashed lines",
                  (hashed.cpu_s - many.cpu_s) / large.size * 1000)
    report.figure("the same, with the cache",
                  (cached.cpu_s - many.cpu_s) / large.size * 1000)
    least = peak_memory(_hashing_sweep(small)) / 1e6
    most = peak_memory(hashing) / 1e6
    report.figure(f"peak PSS in MB, {small.size} nodes, hashed lines", least)
    report.target(f"peak PSS in MB, {large.size} nodes, hashed lines", most, 200)
    if small.size < 100:  # So few nodes leave some of the fan-out unused.
        return
    beyond = (FAR_NODES - large.size) / (large.size - small.size)
    report.note(f"{FAR_NODES} nodes, extrapolated and not measured",
                f"{many.cpu_s + (many.cpu_s - few.cpu_s) * beyond:7.0f} s CPU, "
                f"{most + (most - least) * beyond:.0f} MB")
