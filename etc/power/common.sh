# shellcheck shell=bash
# What the programs beside this file share. Each is run, with a host list, through a link whose name
# ends in -on or -off, and takes its settings from power.conf beside slurm.conf: see crane-energy(7).
set -euo pipefail

die() { echo "${0##*/}: $*" >&2 && exit 1; }

case $0 in
*-on) want=on ;;
*-off) want=off ;;
*) die "run it through a link whose name ends in -on or -off" ;;
esac
(($# == 1)) || die "give one host list"

AT_ONCE=32
export PATH=$PATH:${BASH_SOURCE[0]%/*}/../../../../bin
# A node's BMC. power.conf may define it anew.
address_of() { echo "$1-bmc"; }

settings=$(dirname "${SLURM_CONF:-/etc/slurm/slurm.conf}")/power.conf
[[ -r $settings ]] || die "cannot read $settings"
# shellcheck source=/dev/null
. <(tr -d '\r' <"$settings")

names=$(scontrol show hostnames "$1")
mapfile -t nodes <<<"$names"

# Runs a command for each node, several at once. One node's failure does not stop the others.
for_each_node() {
    local node first pid status=0
    for ((first = 0; first < ${#nodes[@]}; first += AT_ONCE)); do
        local -A pids=()
        for node in "${nodes[@]:first:AT_ONCE}"; do
            "$@" "$node" &
            pids[$!]=$node
        done
        for pid in "${!pids[@]}"; do
            wait "$pid" || { echo "cannot power ${pids[$pid]} $want" >&2 && status=1; }
        done
    done
    return $status
}
