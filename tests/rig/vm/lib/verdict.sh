# SPDX-License-Identifier: LGPL-2.1-or-later
# shellcheck shell=bash
# Judges a run from the files that the guest left.

# How the kernel's complaints begin. A bare call trace is none: OOM kills and injected faults print one.
KERNEL_COMPLAINT='^(\[[^]]*\] *)+(WARNING:|BUG[: ]|kernel BUG|Oops|Kernel panic|Internal error|UBSAN:'
KERNEL_COMPLAINT+='|general protection fault|Unable to handle kernel|watchdog: BUG|INFO: (task|trying|possible)'
KERNEL_COMPLAINT+='|[^ ]+:[0-9]+: bad p[gu4mt][de] '
KERNEL_COMPLAINT+='|rcu: INFO:|list_(add|del) |kmemleak: (Cannot|Trying|Found|Kernel memory leak detector disabled))'

# list_problems RUN_DIRECTORY: prints nothing if the run was clean.
list_problems() {
    local complaint
    [[ ! -e $1/problems ]] || cat "$1/problems"
    complaint=$(grep -asE -m 1 -A 70 "$KERNEL_COMPLAINT" "$1/console.log") || true
    [[ ! $complaint ]] || echo "kernel warning:"$'\n'"$complaint"
    if [[ ! -e $1/booted ]]; then
        echo "the guest did not boot"
    elif [[ ! -e $1/finished && ! -e $1/killed ]]; then
        echo "early power-off: the guest stopped before its checks were done"
    fi
    if [[ ! $complaint && ! -e $1/finished || ! -e $1/status && -e $1/problems && ! $complaint ]]; then
        tail -qn 15 "$1/qemu.log" "$1/console.log" 2>/dev/null || true
    fi
}
