#!/usr/bin/env bats
# SPDX-License-Identifier: GPL-2.0-or-later
# contrib/install-deps with the real apt, dpkg and systemctl, on small packages of our own. Each
# test has a throwaway layer over the system, with no package, no service and no network.

load helpers

setup_file() { :; }
teardown_file() { :; }

setup() {
    command -v apt-get >/dev/null || skip "there is no apt"
    command -v dpkg-checkbuilddeps >/dev/null || skip "there is no dpkg-dev"
    command -v systemctl >/dev/null || skip "there is no systemctl"
    unshare --mount --net true 2>/dev/null || skip "it needs root, for a mount namespace"
    cd "$BATS_TEST_TMPDIR" || return
    mkdir layers archive
    export -f make_system
    read -r holder < <(unshare --mount --net --propagation private bash -ec make_system 3>&-)
}

teardown() {
    [[ -z ${holder-} ]] || kill "$holder"
}

# Prints the id of a process that holds the namespaces.
make_system() {
    local folder
    mount -t tmpfs tmpfs layers
    for folder in /usr /etc /var/lib; do
        mkdir -p "layers$folder"/{upper,work}
        mount -t overlay overlay "$folder" \
            -o "lowerdir=$folder,upperdir=layers$folder/upper,workdir=layers$folder/work"
    done
    for folder in /run /var/{log,cache} /var/lib/{apt,dpkg,systemd} /etc/{apt,systemd/system} \
        /etc/init.d /etc/rc?.d; do
        mkdir -p "$folder"
        mount -t tmpfs tmpfs "$folder"
    done
    mkdir -p /etc/apt/{apt.conf,preferences}.d /var/{log,cache}/apt /var/lib/dpkg/{info,updates}
    touch /var/lib/dpkg/status
    rm -f /usr/sbin/policy-rc.d
    echo "deb [trusted=yes] file:$PWD/archive ./" >/etc/apt/sources.list
    echo 'APT::Sandbox::User "root";' >/etc/apt/apt.conf
    echo $$
    exec sleep 600 >/dev/null
}

inside() {
    nsenter --target "$holder" --mount --net --wd="$PWD" "$@"
}

# package NAME VERSION FIELD [SERVICE...]: puts it in the archive. A SERVICE is a unit, or without
# a dot an init script. The package enables each, and notes whether it may start it.
package() {
    local name=$1 tree=$1_$2 service
    mkdir -p "$tree"/{DEBIAN,etc/init.d,usr/lib/systemd/system}
    touch "$tree/etc/$name.test" # dpkg forgets a package that has no file of its own.
    printf '%s\n' "Package: $name" "Version: $2" 'Architecture: all' 'Description: a test' \
        'Maintainer: test <test@example.org>' ${3:+"$3"} >"$tree/DEBIAN/control"
    printf '#!/bin/sh -e\n' >"$tree/DEBIAN/postinst"
    for service in "${@:4}"; do
        if [[ $service == *.* ]]; then
            unit >"$tree/usr/lib/systemd/system/$service"
            echo "systemctl --quiet enable $service"
        else
            printf '%s\n' '#!/bin/sh' '### BEGIN INIT INFO' '# Default-Start: 2 3 4 5' \
                '### END INIT INFO' >"$tree/etc/init.d/$service"
            chmod 755 "$tree/etc/init.d/$service"
            echo "update-rc.d $service defaults"
        fi
        echo "/usr/sbin/policy-rc.d $service start || echo $service \$? >>/run/refused"
    done >>"$tree/DEBIAN/postinst"
    chmod 755 "$tree/DEBIAN" "$tree/DEBIAN/postinst"
    dpkg-deb --build -Znone "$tree" "archive/$tree.deb" >/dev/null
    cat "$tree/DEBIAN/control" - >>archive/Packages <<END
Filename: $tree.deb
Size: $(stat -c %s "archive/$tree.deb")
SHA256: $(sha256sum <"archive/$tree.deb" | cut -d' ' -f1)

END
}

unit() {
    printf '[Install]\nWantedBy=multi-user.target\n'
}

# already_there NAME VERSION FIELD [SERVICE...]
already_there() {
    package "$@"
    inside dpkg --install "archive/$1_$2.deb" >/dev/null 2>&1
}

# wanted GROUP: its packages, one a line, while none is installed.
wanted() {
    inside "$TOP_SRCDIR/contrib/install-deps" --dry-run "$1" |
        sed -n 's/.*would install //p' | tr ' ' '\n' | grep . || no_answer
}

# install_sandbox NAME...: runs install-deps on a system that lacks only these packages.
install_sandbox() {
    already_there the-rest 1 "Provides: $(wanted sandbox | grep -vxF "${@/#/-e}" | paste -sd,)"
    run "-${expected_status-0}" inside "$TOP_SRCDIR/contrib/install-deps" sandbox
    echo "$output"
}

# The units and init scripts that start at boot.
enabled() {
    inside find /etc/systemd/system /etc/rc2.d -type l ! -name 'K*' -printf '%f\n' >links ||
        no_answer
    sed 's/^S[0-9][0-9]//' links | LC_ALL=C sort | xargs
}

@test "a package needs what its control file asks for, and no daemon or checker" {
    local control=$TOP_SRCDIR/contrib/debian/control
    wanted package >package.list
    wanted build >build.list
    [[ $(grep -vxFf build.list package.list | xargs) == 'build-essential debhelper python3' ]]
    [[ $(grep -cE 'slurm|munge|maria|openssh' build.list) == 1 ]]
    grep -qx libslurm-dev build.list
    already_there all 1 "Provides: $(paste -sd, package.list), debhelper-compat (= 13)"
    inside dpkg-checkbuilddeps "$control"
}

@test "a new daemon does not start, now or at boot, even as a dependency" {
    package slurmd 1 'Depends: containerd' slurmd.service slurmd
    package containerd 1 '' containerd.service
    install_sandbox slurmd
    [[ $(enabled) == '' && $output == *'disabled slurmd.service, of the new package slurmd'* ]]
    [[ $(inside sort /run/refused | xargs) == \
        'containerd.service 101 slurmd 101 slurmd.service 101' ]]
    inside test ! -e /usr/sbin/policy-rc.d
}

@test "a new package that is no daemon keeps its services" {
    package slurmd 1 'Depends: procps, man-db' slurmd.service
    package procps 1 '' procps
    package man-db 1 '' man-db.timer
    install_sandbox slurmd
    [[ $(enabled) == 'man-db.timer procps' ]]
}

@test "a daemon that was there keeps the services that its upgrade enables" {
    already_there openssh-server 1 '' ssh.service
    already_there containerd 1 ''
    package openssh-server 2 '' ssh.service ssh.socket ssh
    package containerd 2 '' containerd.service
    package slurmd 1 'Depends: openssh-server (>= 2), containerd (>= 2)' slurmd.service
    install_sandbox slurmd
    [[ $(enabled) == 'containerd.service ssh ssh.service ssh.socket' ]]
}

@test "links that another package renames or makes stay" {
    already_there openssh-server 1 '' ssh
    already_there docker.io 1 '' docker.socket
    inside systemctl --quiet disable docker.socket
    package slurmd 1 '' slurmd.service
    echo 'DPkg::Post-Invoke { "mv /etc/rc2.d/S01ssh /etc/rc2.d/S02ssh";
        "systemctl enable docker.socket"; };' | inside tee -a /etc/apt/apt.conf
    install_sandbox slurmd
    [[ $(enabled) == 'docker.socket ssh' ]]
    inside test -L /etc/rc2.d/S02ssh
}

@test "a site's own service stays enabled when a package brings one of its name" {
    unit | inside tee /etc/systemd/system/slurmd.service
    inside systemctl --quiet enable slurmd.service
    package slurmd 1 '' slurmd.service slurmd
    package munge 1 '' munge.service
    install_sandbox slurmd munge
    [[ $(enabled) == 'slurmd slurmd.service' ]]
}

@test "after a failure, new daemons are disabled and the site's policy is back" {
    printf '#!/bin/sh\n# Ours\n' | inside install /dev/stdin /usr/sbin/policy-rc.d
    package slurmd 1 '' slurmd.service
    echo 'DPkg::Post-Invoke { "false"; };' | inside tee -a /etc/apt/apt.conf
    expected_status=100 install_sandbox slurmd
    [[ $(enabled) == '' && $output == *'disabled slurmd.service'* ]]
    inside grep -qx '# Ours' /usr/sbin/policy-rc.d
}
