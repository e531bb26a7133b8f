# shellcheck shell=bash disable=SC2154,SC2034
# Slurm as the scheduler. A SITE is the name that -M takes, and is empty where there is only one.

id_line='^(Submitted batch job )?([0-9]+(;[^[:space:]]+)?)$'
sure_refusal='submission failed'
lost_reply='[Tt]imed out|Zero Bytes|Unable to contact|Communication|Connection|Unexpected message|receive failure'

# submit_job TOKEN OPTION...: run in the job's folder. Prints ID or ID;SITE on a line of its own.
submit_job() {
    export -f module ml 2>/dev/null
    timeout 60 sbatch --parsable --output=slurm-%j.out --error=slurm-%j.out --open-mode=append "${@:2}" \
        ".runback/$1/job.sh" "$1"
}

try_options() {
    timeout 60 sbatch --test-only "$@" --wrap=true && echo "Slurm would take a job with these options"
}

# list_jobs SITE: by user, since asking for an id that Slurm has forgotten looks like a failed query.
list_jobs() {
    unset "${!SQUEUE_@}"
    SLURM_TIME_FORMAT=%s timeout 30 squeue ${1:+"--clusters=$1"} --noheader --all --states=all --user="$UID" \
        --format='%i|%T|%l|%r|starts=%S|%j'
}

# list_limits SITE ROWS: each row starts with its kind. The usual reasons to wait need none of it.
list_limits() {
    local reasons jobs accounts site=(${1:+"--clusters=$1"}) show=(timeout 5 sacctmgr --noheader --parsable2 show)
    local qos=format=Name,Flags,GrpTRES,MaxTRESPU,MaxTRESPA,GrpTRESRunMins,UsageFactor
    reasons=$(awk -F '|' '$2 == "PENDING" && $4 !~ /Jobs|RunMinsPer/ { print $4 }' <<<"$2")
    [[ $reasons =~ Max|Grp|QOS|Partition|Bad|Allowed|permitted ]] || return 0
    unset "${!SQUEUE_@}"
    jobs=$(timeout 10 squeue "${site[@]}" --noheader --all --user="$UID" \
        --Format=jobid:40,state:30,partition:200,qos:200,account:200,tres-alloc:400,mintime:20 |
        tr -s ' ' | sed 's/^/job|/')
    echo "$jobs"
    timeout 10 scontrol "${site[@]}" --all --oneliner show partition | sed 's/^/partition|/'
    [[ $reasons =~ Grp|PerUser|PerAccount ]] || return 0
    { "${show[@]}" qos "$qos,LimitFactor" || "${show[@]}" qos "$qos"; } | sed 's/^/qos|/' # An old Slurm lacks it.
    [[ $reasons == *AssocGrp* ]] || return 0
    accounts=$(awk '{ print $5 }' <<<"$jobs" | sort -u | paste -sd ,)
    "${show[@]}" associations "account=$accounts" format=Cluster,Account,User,Partition,GrpTRES,GrpTRESRunMins |
        awk -F '|' -v user="$(id -un)" '$3 == "" || $3 == user { print "association|" $0 }'
}

# cancel_jobs SITE ID...
cancel_jobs() {
    unset "${!SCANCEL_@}"
    timeout 120 scancel ${1:+"--clusters=$1"} "${@:2}"
}

# past_jobs SITE IDS: rows of ID|STATE|SECONDS|CORES|NAME for each attempt and step. Many sites keep no accounts.
past_jobs() {
    timeout 10 sacct ${1:+"--clusters=$1"} --noheader --parsable2 --user="$UID" --jobs="$2" \
        --duplicates --format=JobID,State,ElapsedRaw,AllocCPUS,JobName 2>/dev/null
}

# describe_site SITE: each row starts with its kind. Without accounting, those from sacctmgr are missing.
describe_site() {
    local user site=(${1:+"--clusters=$1"}) plain=(--noheader --parsable2)
    unset "${!SINFO_@}"
    user=$(id -un)
    echo "groups|$(id -Gn)"
    timeout 20 scontrol "${site[@]}" --all --oneliner show partition | sed 's/^/partition|/'
    timeout 20 sinfo "${site[@]}" --all --noheader --Node --format='node|%R|%n|%c|%m'
    timeout 20 scontrol "${site[@]}" show config | sed -nE 's/^(ClusterName|SelectType|MaxMemPerCPU) /config|&/p'
    timeout 10 sacctmgr "${plain[@]}" show user "$user" format=DefaultAccount | sed 's/^/default|/'
    ((PIPESTATUS[0] == 0)) || return 0
    timeout 10 sacctmgr "${plain[@]}" show associations "user=$user" format=Cluster,Account,Partition,QOS,DefaultQOS |
        sed 's/^/association|/'
    timeout 10 sacctmgr "${plain[@]}" show qos format=Name,MaxWall,MaxTRES,MaxTRESPU,MaxJobsPU,MaxSubmitPU | sed 's/^/qos|/'
    # On its own, since a Slurm before 23.11 refuses this column.
    timeout 10 sacctmgr "${plain[@]}" show associations "user=$user" format=Account,Lineage | sed 's/^/lineage|/'
}

# run_at_once OPTION... -- COMMAND...
run_at_once() {
    timeout 60 srun --immediate=15 --quiet --chdir=/ --job-name=runback-doctor "$@"
}

# Slurm gives the cores and the tasks of each node in a short form: 8(x2),4 means 8, 8 and 4.
enter_job() {
    id=$SLURM_JOB_ID output=slurm-$SLURM_JOB_ID.out
    cores=${SLURM_JOB_CPUS_PER_NODE//x/} cores=${cores//(/*(}
    cores=$((${cores//,/+}))
}

list_hosts() {
    local part host counts=() index=0 times
    for part in ${SLURM_TASKS_PER_NODE//,/ }; do
        times=1
        [[ ! $part =~ x([0-9]+) ]] || times=${BASH_REMATCH[1]}
        while ((times--)); do counts+=("${part%%(*}"); done
    done
    for host in $(scontrol show hostnames "$SLURM_JOB_NODELIST"); do
        for ((times = counts[index++]; times > 0; times--)); do echo "$host"; done
    done
}
