# shellcheck shell=bash disable=SC2154
# A job measures itself as it goes, since many sites keep no accounts and a node may fail without warning.

# meter FILE CORES OUTPUT_BYTES: add this attempt to the file, and keep it up to date until standard input is closed.
# An attempt is `SECONDS CORES PEAK_KB OUTPUT_BYTES CLOSED,`. It has a fixed width and is written in place, so that
# neither a poll nor a kill can meet an empty file.
meter() {
    local earlier='' seconds=0 peak=0 closed=0 pause=0.3 last=$SECONDS resumed=0 used look_at=0
    trap '' HUP INT QUIT TERM USR1 USR2 XCPU
    trap 'resumed=1' CONT
    IFS= read -r earlier <"$1"
    while :; do
        printf '%s%9d %7d %12d %15d %d,' "$earlier" "$seconds" "$2" "$peak" "$3" "$closed" 1<>"$1"
        ((!closed)) || return 0
        read -rt "$pause"
        (($? > 128)) || closed=1
        # While the job was suspended, so were we, and that time is not charged.
        seconds=$((seconds + (resumed && SECONDS - last > ${pause%.*} + 2 ? 0 : SECONDS - last)))
        last=$SECONDS resumed=0
        if ((!closed && seconds >= look_at)); then # Only this starts processes, so it gets rarer with age.
            used=$(memory_kb)
            peak=$((used > peak ? used : peak)) look_at=$((seconds + (seconds < 120 ? seconds / 4 : 30)))
        fi
        # A sudden end loses about a fiftieth of the time.
        pause=$((seconds < 100 ? 1 : seconds < 3000 ? seconds / 50 : 60))
    done
}

# await_meter FILE: give it a moment for its last word.
await_meter() {
    local tries attempts=''
    for ((tries = 0; tries < 100; tries++)); do
        IFS= read -r attempts 2>/dev/null <"$1"
        [[ $attempts != *1, ]] || return 0
        sleep 0.01
    done
}

# What the job's processes on this node hold now, or the most that one of them ever held, if that is more.
# Those that the scheduler starts for it are not its children, but they inherit its mark.
memory_kb() {
    local process own=()
    for process in /proc/[0-9]*; do
        [ ! -O "$process" ] || own+=("$process")
    done
    {
        timeout -s KILL 5 grep -lszxF "RUNBACK_JOB=$token" "${own[@]/%//environ}"
        grep -HsE '^(PPid|VmHWM|VmRSS):' "${own[@]/%//status}"
    } </dev/null | awk -F '[/: \t]+' '
        $4 == "environ" { marked[$3] = 1 }
        $5 == "PPid" { parent[$3] = $6 }
        $5 == "VmHWM" { most[$3] = $6 }
        $5 == "VmRSS" { held[$3] = $6 }
        END {
            for (process in held) {
                above = process
                for (depth = 0; depth < 64 && above in parent && !(above in marked); depth++) above = parent[above]
                if (!(above in marked)) continue
                total += held[process]
                if (most[process] + 0 > largest) largest = most[process] + 0
            }
            printf "%.0f\n", (total > largest ? total : largest)
        }'
}
