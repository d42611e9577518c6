# SPDX-License-Identifier: LGPL-2.1-or-later
# shellcheck shell=bash
# Where prepare leaves the stacks for check.
# shellcheck disable=SC2034 # both read these variables
# shellcheck source=tests/rig/vm/lib/common.sh
source "$(dirname "${BASH_SOURCE[0]}")/../../../rig/vm/lib/common.sh"

ALL_STACKS=(openmpi5 mvapich ucx libfabric hpcc)
PRELOAD_STACKS=(debian-{openmpi5,mpich,libfabric} mpich43 mpich5 impi)
CLIENTS_DIR=$PROJECT_DIR/tests/system/clients
STACKS=$(realpath -m "${XPMEM_BUILD:-$PROJECT_DIR/build}/tests/system/clients/stacks")
PREFIX=$STACKS/prefix

# server_and_client PORT COMMAND...: runs COMMAND, and once it listens, COMMAND 127.0.0.1.
server_and_client() {
    "${@:2}" &
    local server=$! status=0
    until grep -qE ":$(printf %04X "$1") [0:]+ 0A " /proc/net/tcp{,6}; do
        kill -0 $server || return 1
        sleep 0.2
    done
    "${@:2}" 127.0.0.1 || { status=$? && kill $server; }
    wait $server && return $status
}
