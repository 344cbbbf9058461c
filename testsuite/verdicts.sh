# For scripts that print `ok NAME` or `FAIL NAME` for each check, which testsuite/run counts.
# shellcheck shell=bash

failures=0

# check NAME COMMAND...: runs the command in a subshell that stops at its first error. Its output is
# shown only if it fails.
check() {
    local name=$1 log status
    shift
    log=$(mktemp)
    set +e
    (
        set -e
        "$@"
    ) >"$log" 2>&1 </dev/null
    status=$?
    set -e
    if ((status == 0)); then
        echo "ok $name"
    else
        tail -n 60 "$log" | cut -c-300 | sed 's/^/    /'
        echo "FAIL $name"
        failures=$((failures + 1))
    fi
    rm "$log"
}

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}
