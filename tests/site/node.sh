#!/bin/bash
# A compute node, as process 1 of its own namespaces within the login node's: bash -c "$(<node.sh)" node NAME
# It says "up", and lasts until its input closes.
set -eu
name=$1
exec 3<&0 4>&1 </dev/null >&2

hostname "$name"
for disk in /tmp /dev/shm; do mount -t tmpfs tmpfs $disk; done

# Until the new /proc is mounted, process 1 is the login node. The same hardware address serves after a reboot.
nsenter --target 1 --net ip link delete "$name" 2>/dev/null || true
ip link add eth0 address "02:00:00:00:01:0${name#node}" type veth peer name "$name" netns /proc/1/ns/net
nsenter --target 1 --net ip link set "$name" master switch up
mount -t proc proc /proc
mount -t sysfs sysfs /sys
ip address add "10.0.0.1${name#node}/24" dev eth0
ip link set eth0 up
ip link set lo up

mkdir /tmp/slurmd
slurmd -b 3<&- 4>&-
echo up >&4
while read -ru 3; do :; done
