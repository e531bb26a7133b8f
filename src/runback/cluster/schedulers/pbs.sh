# shellcheck shell=bash disable=SC2154,SC2034
# OpenPBS or PBS Professional as the scheduler.

id_line='^()([0-9]+\.[A-Za-z][^[:space:]]*)$'
sure_refusal='qsub: (illegal|Illegal|Unknown|Job violates|would exceed|Maximum number)'
lost_reply='cannot connect|[Tt]imed out|End of File|[Pp]rotocol|Communication|Error \([0-9]+\) submitting'

# PBS keeps a job's output on its node until the end, so enter_job writes it to the folder instead. What PBS then
# delivers is only its own notice. -f keeps qsub from leaving a helper behind, which would hold our connection.
submit_job() {
    local code errors
    { errors=$(timeout 60 qsub -f -S /bin/bash -j oe -o ".runback/$1/notice" "${@:2}" ".runback/$1/job.sh" 2>&1 >&4 4>&-); } 4>&1
    code=$?
    [ -z "$errors" ] || measured_refusal "$errors" "${@:2}" >&2
    # qsub exits with the low byte of its error's number, which would pass for a signal.
    ((code < 128)) || [ -z "$errors" ] || code=1
    return "$code"
}

# measured_refusal TEXT OPTION...: the text, with what shows whether other jobs fill the limit that it names.
measured_refusal() {
    local text=$1 limit='' others
    while (($#)) && [ "$1" != -l ]; do shift; done
    [[ $text != *'limit on resource'* ]] || limit=$(limit_behind "$text" 'max_queued_res|queued_jobs_threshold_res')
    echo "$text${limit:+ (limit $limit, asked ${2:-ncpus=1})}"
    if [[ $text =~ (per-user|user\ .*)\ limit\ on\ resource ]] && others=$(timeout 30 qselect -u "${USER:-$(id -un)}" 2>&1); then
        [ -n "$others" ] || echo "You have no other job in the queue."
    fi
}

# limit_behind MESSAGE KINDS: the value of the limit on a resource that PBS's message speaks of, if the site shows it.
limit_behind() {
    local whose=o:PBS_ALL place=(-B) resource in_queue='[Qq]ueue ([^ ]+)' named="(user|group|project) ([^ ]+)'s"
    [[ $1 =~ on\ resource\ ([[:alnum:]_]+) ]] && resource=${BASH_REMATCH[1]} || return
    [[ ! $1 =~ $in_queue ]] || place=(-Q "${BASH_REMATCH[1]}")
    [[ ! $1 =~ per-(user|group|project) ]] || whose=${BASH_REMATCH[1]:0:1}:PBS_GENERIC
    [[ ! $1 =~ $named ]] || whose=${BASH_REMATCH[1]:0:1}:${BASH_REMATCH[2]}
    timeout 10 qstat -f "${place[@]}" 2>/dev/null | awk -v name="^($2)[.]$resource\$" -v whose="[$whose=" '
        $1 ~ name && index($3, whose) == 1 { print substr($3, length(whose) + 1, length($3) - length(whose) - 1); exit }'
}

# PBS has no way to try a job, so only the queue can be tested.
try_options() {
    local queue='' settings
    while (($#)); do
        [ "$1" != -q ] || queue=$2
        shift
    done
    [ -n "$queue" ] || { echo "No queue is named, and PBS can test nothing else without a job" && return; }
    settings=$(timeout 30 qstat -Qf "$queue") || return
    [[ $settings != *"enabled = False"* ]] || { echo "The queue $queue takes no jobs" && return 1; }
    echo "The queue $queue takes jobs. PBS can't test an account without a job"
}

# Only the long form of qstat gives a job's whole name, and that form can't choose by user. Without -E it connects
# once for each job, and a few polls of a large study use up the login node's reserved ports.
list_jobs() {
    local ids reply id state limit holds depend comment asked starts name measured='' allowed
    if ! ids=$(timeout 30 qselect -u "${USER:-$(id -un)}" 2>&1) || [[ $ids == *qselect:* ]]; then
        echo "$ids" >&2
        return 1
    fi
    mapfile -t ids < <(grep -E "$id_line" <<<"$ids")
    ((${#ids[@]})) || return 0
    reply=$(timeout 60 qstat -E -f "${ids[@]}" 2>&1) || only_ended_jobs $? "$reply" || return
    while IFS='|' read -r id state limit holds depend comment asked starts name; do
        case $state in
        HELD)
            if [[ $holds == u* ]]; then
                comment="held${comment:+: $comment}"
            elif [[ $holds == s && $depend == *after* && $comment != *'failed attempts'* ]]; then
                comment=dependency
            else
                comment="held by the site${comment:+: $comment}"
            fi
            ;;
        WAITING) comment=${comment:-start time} ;;
        QUEUED)
            if [ -n "$asked" ]; then # Jobs in a row mostly wait for the same limit.
                [ "$comment" = "$measured" ] || measured=$comment allowed=$(limit_behind "$comment" max_run_res)
                comment+=${allowed:+ (limit $allowed, asked $asked)}
            fi
            ;;
        *) comment='' starts='' ;;
        esac
        [ -z "$starts" ] || starts=$(date -d "$starts" +%s 2>/dev/null)
        echo "$id|$state|$limit|$comment|${starts:+starts=$starts|}$name"
    done < <(pbs_rows Resource_List.walltime Hold_Types depend comment asked starts <<<"$reply")
}

cancel_jobs() {
    local reply
    reply=$(timeout 120 qdel "${@:2}" 2>&1) || only_ended_jobs $? "$reply"
}

# past_jobs SITE IDS: rows of ID|STATE|EXIT STATUS|SUBSTATE|STARTS|TIME USED|CORES|NAME. Many sites keep no history.
past_jobs() {
    local ids
    IFS=, read -ra ids <<<"$2"
    timeout 10 qstat -x -E -f "${ids[@]}" 2>/dev/null |
        pbs_rows Exit_status substate run_count resources_used.walltime resources_used.ncpus
}

# The server's and the queues' settings as they are, and for each node: node|HOST|QUEUE|CPUS|MEMORY|SHARING.
describe_site() {
    echo "user|$(id -un)"
    id -Gn | tr ' ' '\n' | sed 's/^/group|/'
    timeout 20 qstat -f -B
    timeout 20 qstat -f -Q
    timeout 30 pbsnodes -av | awk -v OFS='|' -v has=resources_available. '
        function row() {
            if (node[has "host"]) print "node", node[has "host"], node["queue"], node[has "ncpus"], node[has "mem"], node["sharing"]
            split("", node)
        }
        /^[^ \t]/ { row() }
        $2 == "=" { node[$1] = $3 }
        END { row() }'
}

# only_ended_jobs CODE REPLY: whether a command failed only because some of its jobs had just ended.
only_ended_jobs() {
    local errors
    errors=$(grep -E '^q(stat|del): ' <<<"$2")
    # The low bytes of "unknown job" and "job has finished". Any other code is a time-out, a kill or a real error.
    [[ ($1 == 153 || $1 == 35) && $errors ]] && ! grep -qvE 'Unknown Job Id|Job has finished' <<<"$errors" && return
    echo "${errors:-$2}" >&2
    return 1
}

# pbs_rows ATTRIBUTE...: from the long form of qstat, ID|STATE|ATTRIBUTE...|NAME. A tab starts the rest of a long line.
# Two attributes are our own: `asked`, of the resource whose limit the comment names, and `starts`.
pbs_rows() {
    awk -v wanted="$*" '
        function row(    text, index_, value) {
            if (match(job["comment"], /on resource [A-Za-z0-9_]+/))
                job["asked"] = job["Resource_List." substr(job["comment"], RSTART + 12, RLENGTH - 12)]
            job["starts"] = job[job["job_state"] == "W" ? "Execution_Time" : "estimated.start_time"]
            text = id "|" (job["job_state"] in words ? words[job["job_state"]] : "STATE_" job["job_state"])
            for (index_ = 1; index_ <= count; index_++) {
                value = job[names[index_]]
                gsub(/\|/, " ", value)
                text = text "|" value
            }
            if (id) print text "|" job["Job_Name"]
            split("", job)
        }
        BEGIN {
            count = split(wanted, names, " ")
            split("QUEUED HELD WAITING TRANSITING RUNNING EXITING SUSPENDED MOVED FINISHED", known, " ")
            for (each in known) words[substr(known[each], 1, 1)] = known[each]
            words["U"] = "SUSPENDED" # While the owner of a workstation uses it.
        }
        /^Job Id: / { row(); id = $3 }
        /^    [^ ]+ = / { key = $1; job[key] = substr($0, length(key) + 8) }
        /^\t/ { job[key] = job[key] substr($0, 2) }
        END { row() }'
}

# A job starts in the home folder. It gets a login shell, as the commands above have, so that `module` works.
enter_job() {
    shopt -q login_shell || exec bash -l "$PBS_O_WORKDIR/.runback/$token/job.sh"
    id=$PBS_JOBID output=runback.o${PBS_JOBID%%.*}
    cd -- "$PBS_O_WORKDIR" || exit
    [ -z "${RUNBACK_CORES:-}" ] || cores=$RUNBACK_CORES
    notice=$PWD/.runback/$token/notice spool=$(readlink "/proc/$$/fd/2")
    trap keep_notice EXIT
    exec >>"$output" 2>&1
}

# A site may have PBS keep its notice in the home folder, and the copy from the node may fail.
keep_notice() {
    [ ! -f "$spool" ] || [ "$spool" -ef "$notice" ] || tail -c 4000 -- "$spool" >"$notice"
} 2>/dev/null

list_hosts() {
    cat -- "$PBS_NODEFILE"
}
