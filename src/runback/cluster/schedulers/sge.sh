# shellcheck shell=bash disable=SC2154,SC2034
# Grid Engine as the scheduler.

id_line='^()([0-9]+)$'
sure_refusal='rejected|denied|unknown resource|invalid option'
lost_reply='commlib|unable to (send|contact)|failed receiving|[Tt]ime(d )?out'

# Without -S, a queue's own shell reads the script, and by default that is csh.
submit_job() {
    # shellcheck disable=SC2016 # Grid Engine fills it in.
    timeout 60 qsub -terse -b n -sync n -cwd -S /bin/bash -j y -o 'runback.o$JOB_ID' "${@:2}" ".runback/$1/job.sh"
}

try_options() {
    timeout 60 qsub -w v -b y "$@" true && echo "Grid Engine would take a job with these options"
}

# Only the XML gives a job's whole name. It gives no reason for a wait, so a few jobs that may wait for ever are asked about.
list_jobs() {
    local reply id state limit since waits_for by_load reason name explained=0 tried=0 lately
    printf -v lately '%(%FT%T)T' $(($(printf '%(%s)T' -1) - 5))
    if ! reply=$(timeout 30 qstat -xml -r -s prs -u "${USER:-$(id -un)}") || [[ $reply != *'</job_info>'* ]]; then
        echo "${reply:0:500}" >&2
        return 1
    fi
    while IFS='|' read -r id state limit since waits_for by_load name; do
        reason=
        case $state in
        *E*)
            ((explained++ >= 5)) || reason=$(timeout 10 qstat -j "$id" 2>&1 | sed -n '/^error reason/{s/.*]: *//p;q}')
            state=ERROR reason="error${reason:+: ${reason#error: }}"
            ;;
        *d*) state=DELETING ;;
        *[sST]*) state=SUSPENDED ;;
        *[rt]*) state=RUNNING ;;
        *h*) state=HELD reason=${waits_for:-held} ;;
        *[qw]*)
            state=QUEUED
            [[ $by_load || $since > $lately ]] || ((tried++ >= 5)) || ! fits_nowhere "$id" || reason="no suitable queues"
            ;;
        esac
        echo "$id|$state|$limit|${reason//|/ }|$name"
    done < <(awk -F '[<>]' -v OFS='|' '
        $2 == "JB_job_number" { id = $3; limit = since = waits_for = by_load = "" }
        $2 == "JB_name" { name = $3 }
        $2 == "state" { state = $3 }
        $2 ~ /^hard_request name="h_rt"/ { limit = $3 }
        $2 ~ /^hard_request / && $2 !~ /name="[hs]_/ { by_load = 1 }
        $2 == "JB_submission_time" { since = $3 }
        $2 == "predecessor_jobs" { waits_for = "dependency" }
        $2 == "/job_list" { print id, state, limit, since, waits_for, by_load, name }' <<<"$reply")
}

# fits_nowhere ID: whether the job could not run even on an empty cluster. This changes nothing. It knows no values that
# the hosts report, such as mem_free, so it wrongly says yes of a job that asks for one.
fits_nowhere() {
    [[ $(timeout 10 qalter -w v "$1" 2>&1 </dev/null) == *'verification: no suitable queues'* ]]
}

cancel_jobs() {
    local reply
    reply=$(timeout 120 qdel "${@:2}" 2>&1) && return
    echo "$reply"
    # A job that has just ended by itself is no failure.
    [ -n "$reply" ] && ! grep -qvE 'does not exist|has (deleted|registered)|already in deletion' <<<"$reply"
}

# past_jobs SITE IDS: rows of ID|FAILURE|EXIT STATUS|SECONDS|SLOTS|REQUESTS|NAME. qacct reads the site's whole history
# for any question, so it gets only one, and at a large site it runs out of time.
past_jobs() {
    timeout 10 qacct -o "${USER:-$(id -un)}" -j '*.????????????????' 2>/dev/null | awk -v OFS='|' -v ids=",$2," '
        function row() {
            if (index(ids, "," job["jobnumber"] ","))
                print job["jobnumber"], job["failed"], job["exit_status"], job["ru_wallclock"], job["slots"], requests, job["jobname"]
        }
        /^=====/ { row(); split("", job); requests = "" }
        $1 == "category" { requests = $0 }
        { job[$1] = $2 }
        END { row() }'
}

# Rows of queue|NAME|HARD TIME LIMIT|SOFT ONE, instance|QUEUE|HOST|SLOTS|MEMORY|STATE, and permitted|QUEUE@HOST.
describe_site() {
    SGE_SINGLE_LINE=1 timeout 20 qconf -sq '*' | awk -v OFS='|' '
        { key = $1; $1 = ""; gsub(/\|/, ""); queue[key] = $0 }
        key == "h_rt" { print "queue", queue["qname"], queue["h_rt"], queue["s_rt"] }'
    timeout 20 qhost -q -xml | awk -F "[<>']" -v OFS='|' '
        $2 == "host name=" { host = $3 }
        $2 == "hostvalue name=" && $3 == "mem_total" { memory = $5 }
        $2 == "queue name=" { queue = $3 }
        $2 == "queuevalue qname=" { value[$5] = $7 }
        $2 == "/queue" { print "instance", queue, host, value["slots"], memory, value["state_string"] }'
    timeout 20 qselect -U "${USER:-$(id -un)}" | sed 's/^/permitted|/'
}

# The job gets a login shell, as the commands above have, so that `module` works.
enter_job() {
    shopt -q login_shell || exec bash -l "$SGE_O_WORKDIR/.runback/$token/job.sh"
    id=$JOB_ID output=runback.o$JOB_ID
    cd -- "$SGE_O_WORKDIR" || exit
    notice=$PWD/.runback/$token/notice
    trap leave_job EXIT
    [ -z "${RUNBACK_TIME_LIMIT_S:-}" ] || foretell_time_limit "$RUNBACK_TIME_LIMIT_S" >/dev/null 2>&1 &
    foreteller=$!
}

# At the time limit Grid Engine kills a job without a word, so we write the notice ourselves, just before.
foretell_time_limit() {
    local margin=$(($1 < 60 ? $1 / 2 : 30)) start
    start=$(stat --printf=%Y -- "$SGE_JOB_SPOOL_DIR/config" || date +%s) # The login may have taken a while.
    start=$((start + $1 - margin - $(date +%s)))
    sleep $((start > 1 ? start : 1))
    echo "time limit" >"$notice"
}

leave_job() {
    local code=$?
    kill "$foreteller" 2>/dev/null
    ((code > 128)) || rm -f -- "$notice" # No signal ended it.
    ((code != 99 && code != 100)) || exit 1 # These ask Grid Engine to run the job again, or to keep it in error.
}

list_hosts() {
    if [ -f "${PE_HOSTFILE:-}" ]; then awk '{ while ($2-- > 0) print $1 }' "$PE_HOSTFILE"; else echo "$HOSTNAME"; fi
}
