#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# The sandbox works for every user, whatever is on /sys/fs/cgroup, and makes no cgroup or scope.

load helpers

setup_file() { :; }
teardown_file() { :; }
teardown() { rm -rf "${place-}"; }

setup() {
    NAMESPACE=(unshare --mount --cgroup)
    ((EUID == 0)) || NAMESPACE+=(--map-current-user --keep-caps)
    "${NAMESPACE[@]}" mount -t cgroup2 none "$BATS_TEST_TMPDIR" ||
        skip "it needs root or a user namespace, to mount cgroup v2"
    # Another user may not be able to read the source tree.
    place=$(mktemp -d /tmp/gpu-checker-cgroups.XXXXXX)
    cp -R "$TOP_SRCDIR/contrib/sandbox" "$place"
    cd "$place" || return
    cat >run-a-job <<'END'
set -e
export SANDBOX_DIR=$PWD/cluster
sandbox/sandbox up --quiet --nodes 1 --owner $$
trap 'sandbox/sandbox down' EXIT
exports=$(sandbox/sandbox env)
eval "$exports"
cat /proc/self/cgroup >ours
sbatch --quiet --gres=gpu:1 --output=/dev/null --wrap 'cat /proc/self/cgroup >draft && mv draft theirs'
timeout 60 sh -c 'until [ -e theirs ]; do sleep 0.1; done'
cmp ours theirs
END
}

# job_keeps_our_cgroup FILE-SYSTEM [WRAPPER...]: with that on /sys/fs/cgroup, and no way to systemd.
job_keeps_our_cgroup() {
    # shellcheck disable=SC2016 # The inner shell expands these.
    "${NAMESPACE[@]}" sh -ec 'mount -t tmpfs cover /sys/fs/cgroup # It cannot be mounted on itself.
        mount -t "$0" none /sys/fs/cgroup
        mount --no-mtab -o remount,bind,ro /sys/fs/cgroup
        mount --no-mtab -t tmpfs none /run
        exec "$@" sh run-a-job' "$@"
}

@test "a job runs on cgroup v2" {
    job_keeps_our_cgroup cgroup2
}

@test "a job runs where no cgroups are mounted" {
    job_keeps_our_cgroup tmpfs
}

# bats test_tags=slurm
@test "a job runs on cgroup v2 for a user without privileges" {
    needs_root 'to run as another user'
    chown -R daemon . # Slurm 26.05 refuses nobody as its SlurmUser.
    job_keeps_our_cgroup cgroup2 setpriv --reuid=daemon --regid="$(id -g daemon)" --clear-groups
}
