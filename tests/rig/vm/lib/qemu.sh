# SPDX-License-Identifier: LGPL-2.1-or-later
# shellcheck shell=bash disable=SC2154 # the lower-case globals are the options of run
# Turns the options of run into QEMU's command line, in the array qemu.

describe_machine() {
    # Stall detectors get time enough for a busy host; the console gets warnings and worse.
    local parameters="loglevel=5 panic=-1 oops=panic mitigations=off log_buf_len=4M cryptomgr.notests"
    parameters+=" watchdog_thresh=60 rcupdate.rcu_cpu_stall_timeout=120"
    # The module refuses to load under this check.
    parameters+=" page_table_check=off"
    qemu=("qemu-system-$arch" -nodefaults -no-user-config -display none -nic none -no-reboot
        -m "${memory_mib}M" -smp "$cpus,sockets=$cpus" -serial "file:$run/console.log")
    add_processor
    [[ $numa == no ]] || add_numa_nodes
    [[ ! $plugin ]] || qemu+=(-plugin "$plugin")
    add_shares
    add_disk "$scratch"
    add_disk "$run/swap"
    [[ $interactive == no ]] ||
        qemu+=(-device virtio-serial-pci -chardev "stdio,id=shell,signal=off" -device "virtconsole,chardev=shell")
    # Only a kernel's decompressor turns the fifth level on.
    local image=$kernel/image compressed=("$kernel"/root/boot/vmlinuz-*)
    [[ $la57 == off || ! -e ${compressed[0]} ]] || image=${compressed[0]}
    qemu+=(-kernel "$image" -initrd "$initrd" -append "$parameters $append")
}

add_processor() {
    local model
    case $arch in
    x86_64)
        # "rep movsb" would count as one instruction per byte, and is slow to emulate.
        model=max,la57=$la57,erms=off,fsrm=off
        [[ $l1tf == no ]] || model+=,vendor=GenuineIntel,family=6,model=85
        parameters+=" console=ttyS0 tsc=reliable no_timer_check pci=noacpi"
        ;;
    aarch64)
        model=cortex-a72
        qemu+=(-machine virt)
        parameters+=" console=ttyAMA0"
        ;;
    *) die "no machine is defined for the architecture $arch" ;;
    esac
    if [[ $kvm == yes ]]; then
        qemu+=(-accel kvm -cpu host)
    elif [[ $icount == yes ]]; then
        qemu+=(-accel tcg -icount "shift=0,sleep=off" -cpu "$model")
        # The clock leaps ahead whenever the guest waits for the host.
        parameters+=" nowatchdog sysctl.kernel.hung_task_timeout_secs=0"
    else
        qemu+=(-accel "tcg,thread=multi" -cpu "$model")
    fi
}

add_numa_nodes() {
    local half=$((memory_mib / 2)) node
    local sizes=("$half" $((memory_mib - half))) processors=("0-$((cpus / 2 - 1))" "$((cpus / 2))-$((cpus - 1))")
    for node in 0 1; do
        qemu+=(-object "memory-backend-ram,id=node$node,size=${sizes[node]}M"
            -numa "node,nodeid=$node,memdev=node$node,cpus=${processors[node]}")
    done
}

# add_share TAG DIRECTORY READ_ONLY. In QEMU's options a comma is written twice.
add_share() {
    qemu+=(-fsdev "local,id=$1,path=${2//,/,,},readonly=$3,security_model=none,multidevs=remap"
        -device "virtio-9p-pci,fsdev=$1,mount_tag=$1")
}

add_shares() {
    local number
    add_share host / on
    add_share exchange "$run" off
    for number in "${!shares[@]}"; do
        add_share "share$number" "${shares[number]}" off
    done
    if [[ -d $kernel/userland ]]; then
        add_share userland "$(realpath "$kernel/userland")" on
        parameters+=" xpmem_vm_userland"
    fi
}

add_disk() {
    local id=disk${#qemu[@]}
    qemu+=(-drive "id=$id,file=${1//,/,,},format=raw,if=none,cache=unsafe" -device "virtio-blk-pci,drive=$id")
}
