# shellcheck shell=bash disable=SC2154
# What the jobs' own records say.

# ending VARIABLE STATE: the job's exit record and the marks of a cancel and of a full disk, as one text.
ending() {
    first_line "$1" "$2/exit" 2>/dev/null
    [ ! -e "$2/no_room" ] || printf -v "$1" '%s' "${!1}/no_room"
    [ ! -e "$2/cancelled" ] || printf -v "$1" '%s' "${!1}/cancelled"
}

# watch SECONDS GLANCE_SECONDS (STATE ENDING)...: return once any job's ending is news. The scheduler is not asked.
# Meanwhile the caller's `look_at_all` gives interim answers.
watch() {
    local pairs=("${@:3}") ticks index now
    for ((ticks = 1; ticks <= $1 * 4 && SECONDS <= $1; ticks++)); do
        for ((index = 0; index < ${#pairs[@]}; index += 2)); do
            ending now "${pairs[index]}"
            [ -z "$now" ] || [ "$now" = "${pairs[index + 1]}" ] || return
        done
        ((ticks % ($2 * 4))) || { (look_at_all False) && say interim; }
        sleep 0.25
    done
}

# report_waits SITE: report_queue, with whatever tells why its jobs wait as the message's body.
report_waits() {
    report_queue "$1"
    ! declare -F list_limits >/dev/null || list_limits "$1" "$rows" 2>/dev/null
}

# attempts FOLDER TOKEN: comes before report_queue, so that a job which has just started never looks requeued.
attempts() {
    local measured
    first_line measured "$1/.runback/$2/attempts" 2>/dev/null
    [ -z "$measured" ] || say attempts "$2" "$measured"
}

# last_words TOKEN ATTEMPT OUTPUT FROM [TO]: the end of the bytes that one attempt wrote.
last_words() {
    local to=${5:-$(stat --printf=%s -- "$3" 2>/dev/null)}
    local from=$((to - 16000 > $4 ? to - 16000 : $4))
    say last_words "$1" "$2"
    tail -c "+$((from + 1))" -- "$3" 2>/dev/null | head -c "$((to > from ? to - from : 0))"
}

# look FOLDER TOKEN WITH_SIZE: comes after report_queue, so that a job that left the queue has written its record.
look() {
    local state=$1/.runback/$2 id since record earned folder=purged
    [ ! -d "$state" ] || folder=present
    first_line id "$state/owner"
    [ -n "$id" ] || first_line id "$state/job_id"
    first_line since "$state/running_since"
    ending record "$state"
    first_line earned "$state/earned"
    printf -v now '%(%s)T' -1
    say job "$2" "$folder" "$id" "$record" "${since:+$((now - since))}" "$earned"
    if [[ $since && ! $record ]] && ((reads_left-- > 0)); then evidence "$@"; fi
}

# last_sizes FOLDER TOKEN: how long the job's newest files were when it ended, as the compute node saw them.
last_sizes() {
    local sizes=''
    : "$1/.runback/$2"/* # Once a folder is listed, a shared disk drops what it had cached of it.
    IFS= read -rd '' sizes 2>/dev/null <"$1/.runback/$2/sizes"
    say sizes "$2" "$sizes"
}

# notice FOLDER TOKEN: what the scheduler said of the job's end.
notice() {
    [ ! -s "$1/.runback/$2/notice" ] || say notice "$2" "$(tail -c 4000 -- "$1/.runback/$2/notice")"
}
