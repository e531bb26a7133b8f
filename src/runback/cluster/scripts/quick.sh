# shellcheck shell=bash disable=SC2154
# Wait for a quick run, bring back its files, and leave nothing of it. It comes after poll.sh.

# await FOLDER TOKEN SITE SECONDS: succeeds once there is nothing more to wait for but the caller's questions.
await() {
    local state=$1/.runback/$2 record ticks
    for ((ticks = 0; ticks <= $4 * 10; ticks++)); do
        ending record "$state"
        [ -z "$record" ] || break
        sleep 0.1
    done
    [ -n "$record" ] || report_waits "$3"
    reads_left=0 look "$1" "$2" False
    ending record "$state"
    [ -n "$record" ]
}

# bring_back FOLDER TOKEN MOST_BYTES GLOB...
bring_back() (
    cd -- "$1" || exit 0
    say output
    tail -c 20000 -- ".runback/$2/output" 2>/dev/null
    IFS='' left=$3
    # shellcheck disable=SC2068 # They are globs.
    for file in ${@:4}; do
        [ -f "$file" ] || continue
        size=$(wc -c <"$file")
        ((size <= left)) || continue
        left=$((left - size))
        say brought "$file"
        cat -- "$file"
    done
)

# clear_away FOLDER TOKEN: with the folders FOLDER-N, in which the work may run beside the user's jobs.
clear_away() {
    local log
    [[ $1 == */?*-"${2:0:8}" ]] || return 0
    chmod -Rf u+rwx -- "$1" "$1"-[0-9]*
    log=$(rm -rf --one-file-system -- "$1"-[0-9]* "$1" 2>&1) ||
        fail "Part of $1 could not be removed." "Check the permissions there." "$log"
}
