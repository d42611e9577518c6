# SPDX-License-Identifier: LGPL-2.1-or-later
# shellcheck shell=bash disable=SC2034 # run reads these variables
# The command line of run.

usage() {
    cat <<END
Usage: tests/rig/vm/run [OPTION...] [--] [COMMAND...]

Runs COMMAND, or a shell, as root in a throwaway QEMU guest that has the module loaded. The guest sees
this machine's files; what it writes is discarded. Exits with COMMAND's status, or with $GUEST_FAILED after
a kernel warning, a hang, an early power-off, a leftover or a refused unload.

  --kernel NAME       $(cd "$VM_DIR/kernels" && echo *), or a kernel directory (6.12)
  --cpus N            virtual CPUs (2)
  --memory SIZE       in MiB, or with M or G (2G)
  --numa              two NUMA nodes
  --five-levels       five levels of page tables, on x86-64
  --l1tf              an Intel processor with that bug, for which mprotect works differently
  --icount            one CPU, whose clock counts instructions as nanoseconds
  --kvm               use KVM instead of emulation
  --module PATH|none  load another xpmem.ko, or nothing
  --timeout SECONDS   0 for no limit (600; none for a shell)
  --share DIRECTORY   let the guest write to DIRECTORY; may be repeated
  --scratch IMAGE     use this raw image as the scratch disk, and keep it
  --append TEXT       more kernel parameters
  --plugin FILE[,ARG] load this plugin into QEMU
  --no-leak-scan      skip the debug kernel's search for leaked memory
  --prepare           fetch the kernel and build the modules, print their paths, and stop
END
}

parse_options() {
    kernel=6.12 cpus='' memory_mib=2048 numa=no la57=off l1tf=no icount=no kvm=no module='' timeout=''
    shares=() scratch='' append='' plugin='' leak_scan=yes prepare_only=no
    while [[ ${1-} == -* ]]; do
        case $1 in
        --) shift && break ;;
        -h | --help) usage && exit ;;
        --numa) numa=yes ;;
        --five-levels) la57=on ;;
        --l1tf) l1tf=yes ;;
        --icount) icount=yes ;;
        --kvm) kvm=yes ;;
        --no-leak-scan) leak_scan=no ;;
        --prepare) prepare_only=yes ;;
        --*=*) set_option "${1%%=*}" "${1#*=}" ;;
        *) set_option "${@:1:2}" && shift ;;
        esac
        shift
    done
    command=("$@")
    reconcile_options
}

set_option() {
    local value=${2-}
    case $1 in
    --kernel) kernel=$value ;;
    --cpus) cpus=$(whole_number "$1" "$value") || exit ;;
    --memory) memory_mib=$(mebibytes "$value") || exit ;;
    --timeout) timeout=$(whole_number "$1" "${value%s}") || exit ;;
    --module) module=$value ;;
    --share) shares+=("$value") ;;
    --scratch) scratch=$value ;;
    --plugin) plugin=$value ;;
    --append) append+=" $value" ;;
    *) die "unknown option $1: see --help" ;;
    esac
    [[ $value ]] || die "$1 needs a value"
}

whole_number() {
    [[ $2 =~ ^[0-9]{1,9}$ ]] || die "$1 needs a whole number, not '$2'"
    echo $((10#$2))
}

mebibytes() {
    [[ ${1,,} =~ ^([0-9]{1,9})(([mg])(i?b)?)?$ ]] || die "--memory needs a size such as 512M or 4G, not '$1'"
    local size=$((10#${BASH_REMATCH[1]}))
    [[ ${BASH_REMATCH[3]} != g ]] || size=$((size * 1024))
    ((size >= 128)) || die "--memory needs at least 128M, not '$1'"
    echo "$size"
}

reconcile_options() {
    if [[ $icount == yes ]]; then
        [[ ${cpus:=1} == 1 && $kvm == no ]] || die "--icount needs one emulated CPU"
    fi
    ((${cpus:=2} > 0)) || die "--cpus needs at least 1"
    [[ $numa == no || $cpus -gt 1 ]] || die "--numa needs at least two CPUs"
    [[ ${module:-none} == none || -f $module ]] || die "--module: there is no file $module"
    [[ ! $scratch || -f $scratch ]] || die "--scratch: there is no file $scratch"

    interactive=no
    if ((${#command[@]} == 0)); then
        command=(bash --norc)
        [[ ! -t 0 ]] || interactive=yes timeout=${timeout:-0}
        takes_input=yes
    fi
    : "${timeout:=600}"
}
