# SPDX-License-Identifier: GPL-2.0-or-later
# gpu-checker ps on containers of a real Docker daemon, which has a private socket and no network.
# shellcheck disable=SC2154 # bats sets $stderr.

load helpers
load usage

is_up_or_gone() { docker info &>/dev/null || ! kill -0 "$daemon" 2>/dev/null; }

# With an empty /run it finds no containerd of the machine's, and starts its own.
start_docker() {
    local dir=$DOCKER_DIR
    echo "{\"deprecated-key-path\": \"$dir/key.json\"}" >"$dir/daemon.json"
    dockerd --version | grep -q 'version 20\.' || echo '{}' >"$dir/daemon.json"
    # shellcheck disable=SC2016
    unshare --mount --net sh -c 'mount -t tmpfs none /run && exec "$@"' - \
        dockerd --config-file "$dir/daemon.json" \
        --host "$DOCKER_HOST" --data-root "$dir/data" --exec-root "$dir/exec" --pidfile "$dir/pid" \
        --storage-driver vfs --bridge=none --iptables=false \
        --ip6tables=false --ip-forward=false --ip-masq=false --userland-proxy=false \
        >"$dir/log" 2>&1 3>&- &
    daemon=$!
    wait_until 60 is_up_or_gone && docker info &>/dev/null
}

# This machine's sleep, with its libraries.
make_image() {
    local program file
    program=$(command -v sleep)
    for file in "$program" $(ldd "$program" | grep -o '/[^ ]*'); do
        install -D "$file" "$DOCKER_DIR/root$file"
    done
    tar -C "$DOCKER_DIR/root" -c . | docker import - test/base:1 &&
        docker create --name base --network none test/base:1 "$program" 600 &&
        docker commit --author 'Alice <alice@example.org>' base test/train:1
}

setup() {
    skip_with_file
    sandbox_reset
}

setup_file() {
    PATH=$PATH:/usr/sbin
    ((EUID == 0)) || { skip_file "it needs root, to start dockerd" && return; }
    command -v dockerd >/dev/null || { skip_file "dockerd is not installed" && return; }
    DOCKER_DIR=$(mktemp -d /tmp/gpu-checker-docker.XXXXXX)
    export DOCKER_DIR DOCKER_HOST=unix://$DOCKER_DIR/socket
    unset DOCKER_CONTEXT
    start_docker || { skip_file "dockerd cannot run here: $(tail -n 1 "$DOCKER_DIR/log")" && return; }
    make_image >/dev/null
    docker run --rm --network none test/train:1 "$(command -v sleep)" 0 2>"$DOCKER_DIR/refusal" ||
        { skip_file "no container can run here: $(head -n 1 "$DOCKER_DIR/refusal")" && return; }
    sandbox_up --nodes 1
}

teardown_file() {
    [[ -n ${DOCKER_DIR-} ]] || return 0
    if [[ -e $DOCKER_DIR/pid ]]; then
        docker ps --quiet | xargs -r docker kill
        kill "$(<"$DOCKER_DIR/pid")"
        wait_until 60 test ! -e "$DOCKER_DIR/pid"
    fi
    rm -rf "$DOCKER_DIR"
    sandbox_down
}

# contain NAME [OPTION...]: starts a container, and puts its process on GPU 0 as $pid.
contain() {
    docker run --detach --network none --name "$1" --env TOKEN=hush "${@:2}" test/train:1 >"$1.id"
    pid=$(docker inspect --format '{{.State.Pid}}' "$1")
    sandbox process gpu01 0 "$pid" 5000
}

# with_users COMMAND...: runs it where alice and bob are users, with homes in the test's folder.
with_users() {
    {
        cat /etc/passwd
        echo "alice:x:54321:54321::$PWD/homes/a:/bin/sh"
        echo "bob:x:54322:54322::$PWD/homes/b:/bin/sh"
    } >passwd
    # shellcheck disable=SC2016
    run -0 --separate-stderr unshare --mount sh -c 'mount --bind passwd /etc/passwd && exec "$@"' - "$@"
}

# ps_here [OPTION...]: on gpu01.
ps_here() {
    with_users env PATH="$SANDBOX_DIR/nodes/gpu01/bin:$PATH" "$GPU_CHECKER" ps --local "$@"
}

# The node's probe must reach this file's daemon.
probe_with_docker() {
    config_set probe transport command \
        command "$TOP_SRCDIR/contrib/sandbox/sandbox on {node} env DOCKER_HOST=$DOCKER_HOST sh -s"
}

# bats test_tags=sanitize
@test "a root container is described, with the person whose home it mounts" {
    mkdir -p homes/a/data homes/ab
    contain hog --volume "$PWD/homes/a/data:/data:ro" --volume "$PWD/homes/ab:/other"
    ps_here --json
    expect '.processes[] | [.pid, .inner_pid, .user, .container]' "[$pid,1,\"root\",\"hog\"]"
    expect '.processes[].container_details | [.id, .engine, .image, .author, .likely_person]' \
        "[\"$(<hog.id)\",\"docker\",\"test/train:1\",\"Alice <alice@example.org>\",\"alice\"]"
    expect '.processes[].container_details.mounts | sort_by(.destination) | map(.home_of)' '["alice",null]'
    [[ $output != *hush* && -z $stderr ]]
    ps_here --verbose --user alice
    [[ $output == *' hog '*test/train:1*'Alice <'*'/data (home of alice)'*'likely person: alice' ]]
}

@test "a daemon that does not answer is named, and the process is still listed" {
    contain quiet --user 54321
    DOCKER_HOST=unix://$PWD/no-socket ps_here --json
    expect '.processes[] | [.user, .container]' "[\"alice\",\"$(head -c 12 quiet.id)\"]"
    [[ $stderr == *'docker: '*no-socket* ]]
}

# bats test_tags=sanitize
@test "a container whose uid is someone else's on the host is named after the home that it mounts" {
    mkdir -p homes/a
    contain notebook --user 54322 --volume "$PWD/homes/a:/home/user"
    ps_here --json --user alice
    expect '.processes[] | [.user, .person, .uid]' '["alice","alice",54322]'
    ps_here --user bob
    [[ $output == 'No GPU processes found.' ]]
    ps_here
    [[ ${lines[1]} == *' alice '* ]]
    probe_with_docker
    with_users "$GPU_CHECKER" sweep
    [[ $output == *"pid $pid of alice"* ]]
}

@test "work in a container with the home of a job's owner makes the job unknown, but not with someone else's" {
    mkdir -p homes/a homes/b
    probe_with_docker
    sandbox load gpu01 0 95
    id=$(sbatch --parsable --uid=nobody --chdir=/ --gres=gpu:1 --output=/dev/null --wrap 'exec sleep 600')
    wait_until 30 job_is RUNNING "$id"
    # In this file, the job's uid is alice's.
    reason_with() {
        contain "in-$1" --volume "$PWD/homes/$1:/work"
        printf '%s\n' "alice:x:$(id -u nobody):1::/home/alice:/bin/sh" \
            "alice:x:54321:1::$PWD/homes/a:/bin/sh" "bob:x:54322:1::$PWD/homes/b:/bin/sh" | cat - /etc/passwd >passwd
        # shellcheck disable=SC2016
        run -0 unshare --mount sh -c 'mount --bind passwd /etc/passwd && exec "$@"' - "$GPU_CHECKER" jobs --json
        sandbox process gpu01 0 "$pid" 0
        expect_job "$id" .why "\"$2\""
    }
    reason_with a 'other work on the node may be its own'
    reason_with b 'younger than the window'
}
