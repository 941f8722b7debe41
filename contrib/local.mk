# SPDX-License-Identifier: GPL-2.0-or-later

EXTRA_DIST += \
	contrib/build \
	contrib/demo \
	contrib/install-deps \
	contrib/sandbox/gpusandbox/__init__.py \
	contrib/sandbox/gpusandbox/accounting.py \
	contrib/sandbox/gpusandbox/cli.py \
	contrib/sandbox/gpusandbox/cluster.py \
	contrib/sandbox/gpusandbox/commands.py \
	contrib/sandbox/gpusandbox/control.py \
	contrib/sandbox/gpusandbox/fault.py \
	contrib/sandbox/gpusandbox/faults.py \
	contrib/sandbox/gpusandbox/host.py \
	contrib/sandbox/gpusandbox/kernel.py \
	contrib/sandbox/gpusandbox/lifecycle.py \
	contrib/sandbox/gpusandbox/machine.py \
	contrib/sandbox/gpusandbox/mail.py \
	contrib/sandbox/gpusandbox/node.py \
	contrib/sandbox/gpusandbox/node_faults.py \
	contrib/sandbox/gpusandbox/processes.py \
	contrib/sandbox/gpusandbox/slurm.py \
	contrib/sandbox/gpusandbox/smi.py \
	contrib/sandbox/gpusandbox/smtpd.py \
	contrib/sandbox/gpusandbox/ssh.py \
	contrib/sandbox/gpusandbox/supervisor.py \
	contrib/sandbox/gpusandbox/util.py \
	contrib/sandbox/node/dmesg \
	contrib/sandbox/node/dmesg-denied \
	contrib/sandbox/node/gpu.outline \
	contrib/sandbox/node/load-test \
	contrib/sandbox/node/nvidia-smi \
	contrib/sandbox/node/on-node \
	contrib/sandbox/node/uptime.c \
	contrib/sandbox/sandbox
