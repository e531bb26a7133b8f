#!/bin/bash
# The login node, as process 1 of its own namespaces: bash login.sh FOLDER OPENFOAM
# It says "up", and lasts until its input closes. Its end takes every process and mount of the site with it.
set -eu
folder=$1 openfoam=$2

mount_disks() {
    mount -t tmpfs -o mode=755 tmpfs /run
    mkdir -p /run/{etc,overlay,openfoam,home,munge,sshd,mysqld,slurm/state}
    cp -r "$folder/etc/." /run/etc
    mount -t overlay -o lowerdir=/etc,upperdir=/run/etc,workdir=/run/overlay overlay /etc
    mount --bind "$folder/log" /var/log
    # By way of /run, since each of these may lie under a folder that is about to be covered.
    mount --bind -o ro "$openfoam" /run/openfoam
    mount --bind "$folder/home" /run/home
    for disk in /opt /tmp /dev/shm; do mount -t tmpfs tmpfs $disk; done
    mkdir /opt/openfoam
    mount --bind /run/openfoam /opt/openfoam
    mount --bind /run/home /home
}

start_network() {
    hostname login
    ip link set lo up
    ip link add switch address 02:00:00:00:00:01 type bridge
    ip address add 10.0.0.1/24 dev switch
    ip link set switch up
}

add_user() {
    useradd --shell /bin/bash --password '*' --no-log-init alice
    chown -R alice: /home/alice
    chmod 600 /etc/ssh/host_key /etc/users.oath /etc/slurm/slurmdbd.conf
}

await_port() {
    for _ in {1..900}; do
        [[ $(ss -Hltn "sport = $1") ]] && return
        sleep 0.1
    done
    echo "Nothing listens on port $1." >&2
    return 1
}

start_accounting() {
    mungekey --force --keyfile=/run/munge/key
    munged --force --key-file=/run/munge/key --seed-file=/run/munge/seed --log-file=/var/log/munged.log
    local database=(--no-defaults --user=root --datadir=/run/mysqld/data --innodb-buffer-pool-size=32M
        --innodb-log-file-size=8M --innodb-use-native-aio=0)
    mariadb-install-db "${database[@]}" --skip-test-db --force >/var/log/mariadb.log
    mariadbd "${database[@]}" --skip-grant-tables --bind-address=127.0.0.1 &>>/var/log/mariadb.log &
    await_port 3306
    slurmdbd
    await_port 6819
    sacctmgr -i add cluster site
    sacctmgr -i add qos small MaxTRESPerUser=cpu=2
    sacctmgr -i add qos metered GrpTRESRunMins=cpu=30
    sacctmgr -i add account aero,teaching,staff
    sacctmgr -i add user alice Account=aero,teaching DefaultAccount=aero QOS=normal,small,metered DefaultQOS=normal
}

{
    mount_disks
    start_network
    add_user
    start_accounting
    slurmctld
    await_port 6817
    /usr/sbin/sshd -E /var/log/sshd.log
} >&2 </dev/null
echo up
while read -r; do :; done
