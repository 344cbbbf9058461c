# A fresh Debian root of this machine's release, for scripts that run as root in namespaces of their own.
# shellcheck shell=bash

here=$(dirname "$(realpath "$0")")
# shellcheck source=../verdicts.sh
. "$here/../verdicts.sh"
work=$(mktemp -d -p /tmp crane-root-XXXXXX)
mount -t tmpfs -o mode=755 root "$work"
root=$work/root

remove_root() {
    umount --recursive --lazy "$work"
    rmdir "$work"
}

# make_root PACKAGE-DIRECTORY [PACKAGE,...]: Crane's packages are put in /root, and not installed.
make_root() {
    local release
    release=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
    mmdebstrap --quiet --variant=apt --skip=cleanup/apt/lists ${2:+"--include=$2"} \
        --aptopt='APT::Install-Recommends "false"' --aptopt='APT::Sandbox::User "root"' \
        "$release" "$root" "deb $("$here/../debian-mirror") $release main"
    cp /etc/hosts "$root/etc/"
    cp "$1"/*.deb "$here/main-job" "$root/root/"
    rm -f "$root"/root/*-dbgsym_*
    mount -t proc proc "$root/proc"
    mount --rbind /dev "$root/dev"
}

# Runs a line of bash there, in /root.
inside() {
    PATH=/usr/sbin:/usr/bin DEBIAN_FRONTEND=noninteractive LC_ALL=C.UTF-8 \
        chroot "$root" bash -euxo pipefail -c "cd /root; $1"
}
