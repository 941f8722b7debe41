# SPDX-License-Identifier: GPL-2.0-or-later
"""What each command does. A function's docstring is the command's help."""

import os
import re
import signal
import sys
from argparse import Namespace

from . import cluster as clusters
from . import accounting, control, faults, lifecycle, mail, node, slurm
from .cluster import MAX_GPUS, MAX_NODES, MIG_PROFILES, Cluster, Node
from .machine import Process
from .processes import ON_MARK
from .util import SandboxError, program

SERVICES = ("munged", "slurmctld", "smtp")


def _head_services(cluster: Cluster) -> tuple[str, ...]:
    return SERVICES + accounting.SERVICES * cluster.accounting


def _split(option: str, setting: str) -> tuple[str, str]:
    left, _, right = setting.partition("=")
    if not left or not right:
        raise SandboxError(f"{option} {setting}: see sandbox up --help")
    return left, right


def _with_gpu(cluster: Cluster, hostlist: str, gpu: int) -> list[Node]:
    """Checks every node before any is changed."""
    nodes = cluster.select(hostlist)
    for each in nodes:
        if gpu >= each.gpus:
            raise SandboxError(f"{each.name} has no GPU {gpu}")
    return nodes


def _plan(args: Namespace) -> Cluster:
    if not args.nodes or args.nodes + args.cpu_nodes > MAX_NODES:
        raise SandboxError(f"a sandbox has 1 to {MAX_NODES} nodes")
    if args.nodes + args.cpu_nodes > 100 and not args.large:
        raise SandboxError("over 100 nodes need --large")
    if not re.fullmatch("[a-z]{3}", args.prefix) or args.prefix == "cpu":
        raise SandboxError(f"--prefix {args.prefix}: give three small "
                           "letters other than cpu")
    cluster = clusters.create(args.dir)
    cluster.add_nodes(args.prefix, args.nodes, 4)
    for setting in args.gpus:
        hostlist, _, count = setting.rpartition("=")
        if not count.isdecimal() or int(count) > MAX_GPUS:
            raise SandboxError(f"--gpus {setting}: give 0 to {MAX_GPUS}")
        for each in cluster.select(hostlist or "all"):
            each.gpus = int(count)
    cluster.add_nodes("cpu", args.cpu_nodes, 0)
    for each in cluster.nodes:
        each.ports = args.ports and each.gpus > 0
    for each in cluster.select(args.mig) if args.mig else []:
        each.mig = each.gpus > 0
    for setting in args.feature:
        hostlist, feature = _split("--feature", setting)
        for each in cluster.select(hostlist):
            each.features.append(feature)
    cluster.partitions["gpu"] = ["ALL"]
    for setting in args.partition:
        name, hostlist = _split("--partition", setting)
        cluster.partitions[name] = [n.name for n in cluster.select(hostlist)]
    if args.hook:
        cluster.hook = os.path.abspath(args.hook)
        if args.large or not os.access(args.hook, os.X_OK):
            raise SandboxError(f"--hook {args.hook}: needs an executable "
                               "file, and does not go with --large")
    cluster.hook_interval_s = args.hook_interval
    cluster.slurm_conf = args.slurm_conf
    cluster.accounting = args.accounting
    cluster.large = args.large
    cluster.real_size = args.real_size
    return cluster


def up(args: Namespace) -> None:
    """Start a sandbox."""
    cluster = _plan(args)
    lifecycle.up(cluster, args.owner)
    if not args.quiet:
        print(f"{len(cluster.nodes)} nodes are up. To use them:\n"
              f'  eval "$({sys.argv[0]} --dir {cluster.dir} env)"')


def down(cluster: Cluster, _args: Namespace) -> None:
    """End the sandbox's processes and remove its folder."""
    lifecycle.down(cluster)


def reset(cluster: Cluster, _args: Namespace) -> None:
    """Put everything back as it was after up.

    Nodes are fixed and idle; jobs, mail, gpu-checker's state and its logs
    are gone; gpu-checker.ini, the SMTP server and the accounting database
    are as they began.
    """
    lifecycle.reset(cluster)


def env(cluster: Cluster, _args: Namespace) -> None:
    """Print exports that point Slurm and gpu-checker here."""
    print(lifecycle.exports(cluster))


def status(cluster: Cluster, _args: Namespace) -> None:
    """Show the services, and each node with its faults."""
    running = control.services(cluster)
    for name in _head_services(cluster):
        print(f"{name:<10}",
              f"pid {running[name]}" if name in running else "stopped")
    print(f"\n{'NODE':<8} {'ADDRESS':<15} GPUS {'UPTIME':>8}  SLURMD  FAULTS")
    for each in cluster.nodes:
        state = node.read_state(cluster, each)
        names = [fault.name + f"={fault.value}" * bool(fault.value)
                 for fault in state.faults]
        print(f"{each.name:<8} {each.address:<15} {each.gpus:>4} "
              f"{state.uptime_s:>8}  {running.get(each.name, '-'):<7}",
              " ".join(names) or "-")


def list_faults(_args: Namespace) -> None:
    """List the faults that break can cause."""
    print(faults.describe())


def break_(cluster: Cluster, args: Namespace) -> None:
    """Add a fault to nodes. Faults combine."""
    fault, value = faults.parse(args.fault)
    if args.once and not faults.shows_in_smi(fault):
        raise SandboxError("--once is for faults in nvidia-smi's answers")
    if args.age and not fault.messages:
        raise SandboxError("--age is for faults in the kernel log")
    for each in (_with_gpu(cluster, args.nodes, args.gpu) if args.gpu
                 else cluster.select(args.nodes)):
        with node.edit(cluster, each) as simulation:
            simulation.inject(node.Injected(fault.name, value, args.gpu,
                                            args.once, args.survives_reboot),
                              args.age)


def fix(cluster: Cluster, args: Namespace) -> None:
    """Remove every fault of nodes, or one, without a reboot.

    Stuck calls and reads end. Slurm's state does not change.
    """
    name = faults.find(args.fault).name if args.fault else None
    nodes = cluster.select(args.nodes)
    for each in nodes:
        with node.edit(cluster, each) as simulation:
            simulation.fix(name, args.keep_log)
    node.end_stuck(cluster, nodes)


def load(cluster: Cluster, args: Namespace) -> None:
    """Set a GPU's utilisation."""
    if args.percent > 100 and not args.wild:
        raise SandboxError(f"{args.percent} is over 100 percent")
    for each in _with_gpu(cluster, args.nodes, args.gpu):
        with node.edit(cluster, each) as simulation:
            simulation.state.loads[f"{args.gpu} {args.engine}"] = args.percent


def process(cluster: Cluster, args: Namespace) -> None:
    """Put a process in a GPU's list; 0 MiB takes it out."""
    if args.mig_device >= len(MIG_PROFILES):
        raise SandboxError(f"there is no MIG device {args.mig_device}")
    _with_gpu(cluster, args.node, args.gpu)
    with node.edit(cluster, cluster.select_one(args.node)) as simulation:
        state = simulation.state
        state.processes = [other for other in state.processes
                           if (other.gpu, other.pid) != (args.gpu, args.pid)]
        if args.mib:
            state.processes.append(Process(args.gpu, args.pid, args.mib,
                                           args.name, args.type,
                                           args.mig_device))


def uptime(cluster: Cluster, args: Namespace) -> None:
    """Set the uptime of nodes, which otherwise stands still.

    A lower figure than the present one begins a new boot, with a new boot id
    and kernel log. Unlike reboot, it fixes nothing and Slurm does not notice.
    """
    for each in cluster.select(args.nodes):
        with node.edit(cluster, each) as simulation:
            simulation.set_uptime(args.seconds)


def reboot(cluster: Cluster, args: Namespace) -> None:
    """Reboot nodes, as Slurm's RebootProgram here does.

    They return with a new boot id and kernel log, 30 s of uptime, and without
    the faults that a reboot fixes. It waits until they have registered. Slurm
    marks a node DOWN after a reboot that it did not ask for, unless it has
    pinged the node meanwhile, as it does every 100 s and after a resume.
    """
    lifecycle.reboot(cluster, cluster.select(args.nodes))


def calls(cluster: Cluster, args: Namespace) -> None:
    """Print the calls of nvidia-smi and dmesg on nodes."""
    for each in cluster.select(args.nodes):
        log = cluster.home(each) / "calls"
        if log.exists():
            sys.stdout.buffer.write(log.read_bytes())


def stuck(cluster: Cluster, args: Namespace) -> None:
    """Print the process id of each nvidia-smi or read of ports left."""
    for pid in node.stuck(cluster, cluster.select(args.nodes)):
        print(pid)


def pin(cluster: Cluster, args: Namespace) -> None:
    """Make a stand-in outlive SIGKILL (for hang-unkillable)."""
    if args.pid not in node.stuck(cluster, cluster.nodes):
        raise SandboxError(f"process {args.pid} is not a stand-in")
    control.ask(cluster, "pin", args.pid)


def on(cluster: Cluster, args: Namespace) -> None:
    """Run a command on a node as slurmd runs the hook.

    The environment is SLURMD_NODENAME, SLURM_CONF, PATH with the stand-ins,
    GPU_CHECKER_SYSROOT, and GPU_CHECKER_CONFIG: a copy of gpu-checker.ini
    whose state_dir is nodes/NODE/state. SANDBOX_ON marks the process for down.
    """
    name = cluster.select_one(args.node).name
    if not args.command:
        raise SandboxError("on: name a command")
    wrapper = f"{cluster.dir}/bin/on-node"
    _execute([wrapper, *args.command],
             {"SLURMD_NODENAME": name, ON_MARK: str(cluster.dir)})


def ssh(cluster: Cluster, args: Namespace) -> None:
    """Log in to a node with OpenSSH."""
    _execute([program("ssh"), "-F", f"{cluster.dir}/ssh/config",
              cluster.select_one(args.node).address, *args.command],
             dict(os.environ))


def _execute(argv: list[str], environment: dict[str, str]) -> None:
    for number in (signal.SIGPIPE, signal.SIGXFSZ):  # Python ignores these.
        signal.signal(number, signal.SIG_DFL)
    os.execve(argv[0], argv, environment)


def _services(cluster: Cluster, word: str) -> list[str]:
    if word != "smtp":
        slurm.mark_touched(cluster)
    if word in _head_services(cluster):
        return [word]
    if word in accounting.SERVICES:
        raise SandboxError(f"{word} needs sandbox up --accounting")
    if cluster.large:
        raise SandboxError("with --large the nodes have no slurmd")
    return [each.name for each in cluster.select(word)]


def stop(cluster: Cluster, args: Namespace) -> None:
    """Stop a service."""
    for name in _services(cluster, args.service):
        if name in _head_services(cluster):
            control.stop(cluster, name)
        else:
            slurm.stop_slurmd(cluster, cluster.select_one(name))


def start(cluster: Cluster, args: Namespace) -> None:
    """Start a service that was stopped."""
    for name in _services(cluster, args.service):
        if name == "munged":
            slurm.start_munged(cluster)
        elif name == "slurmctld":
            slurm.start_slurmctld(cluster, args.clear)
        elif name == "slurmdbd":
            slurm.start_slurmdbd(cluster)
        elif name == "mariadb":
            accounting.start_mariadb(cluster)
        elif name == "smtp":
            mail.launch(cluster, mail.last_behaviour(cluster))
            mail.wait(cluster)
        else:
            slurm.set_devices(cluster, cluster.select_one(name), args.gpus)
            slurm.start_slurmd(cluster, cluster.select_one(name))


def restart(cluster: Cluster, args: Namespace) -> None:
    """Stop a service and start it again."""
    stop(cluster, args)
    start(cluster, args)


def freeze(cluster: Cluster, args: Namespace) -> None:
    """Make a service accept connections and never answer."""
    for name in _services(cluster, args.service):
        control.send(cluster, name, signal.SIGSTOP)


def thaw(cluster: Cluster, args: Namespace) -> None:
    """Let a frozen service go on."""
    for name in _services(cluster, args.service):
        control.send(cluster, name, signal.SIGCONT)


def smtp(cluster: Cluster, args: Namespace) -> None:
    """Restart the SMTP server with another behaviour.

    With no option it accepts everything, unencrypted. Its certificate, for
    localhost and 127.0.0.1, is smtp/cert.pem in the sandbox's folder.
    """
    mail.launch(cluster, mail.Behaviour(args.tls, args.login, args.refuse,
                                        args.stall))
    mail.wait(cluster)


def show_mail(cluster: Cluster, args: Namespace) -> None:
    """Show the mail that has arrived, decoded."""
    paths = mail.messages(cluster.dir)
    if args.number:
        paths = (paths[-1:] if args.number == "last" else
                 [path for path in paths if path.stem == args.number])
        if not paths:
            raise SandboxError(f"no message {args.number!r}")
    if args.json:
        for path in paths:
            print(mail.as_json(path), end="")
    elif paths:
        print("\n".join(map(mail.show, paths)), end="")
