# shellcheck shell=bash disable=SC2154
# job.sh: what the scheduler runs, in the job's folder, and runs again after a requeue.
# It leaves an exit record, since the scheduler forgets a job minutes after it ends.
# wrapper.py puts it after the scheduler's functions, variables.sh, meter.sh and rewritten.sh.
# It sets `token` and `job_script`.

cores=''
enter_job
folder=$PWD
state=$folder/.runback/$token
set -- # OpenFOAM's bashrc would read our arguments as its own.

# A full disk still lets a file be renamed.
no_room() {
    mv -f "$state/room" "$state/no_room"
    exit 1
}
[ ! -e "$state/no_room" ] || mv -f "$state/no_room" "$state/room"

# The last guard against running twice: of two jobs with one token, only the first to start goes on.
(set -o noclobber && echo "$id" >"$state/owner") 2>/dev/null
[ -s "$state/owner" ] || { sleep 1 && [ -s "$state/owner" ]; } || echo "$id" >"$state/owner" || no_room
if [ "$(<"$state/owner")" != "$id" ]; then
    rm -f "$output"
    exit 0
fi

rm -f "$state/exit" "$state/sizes" "$state/earned"
[ ! -s "$state/notice" ] || : >"$state/notice" # The scheduler may hold it open.
requeued=false output_bytes=0
if [ -e "$state/started" ]; then
    requeued=true
    # The output is appended to. What is there tells of the kill, which is no failure of this attempt.
    stat --printf='%s %n\n' "$output" >"$state/earlier_output"
    read -r output_bytes _ <"$state/earlier_output"
else
    : >"$state/started"
fi
date +%s >"$state/running_since" || no_room

[ -n "$cores" ] || cores=$(list_hosts | wc -l)
# It must not stay our child: a signal can make bash's `wait` miss the script's end, and go on until no child is left.
exec {meter_input}> >(meter "$state/attempts" "$cores" "${output_bytes:-0}" <&0 >/dev/null 2>&1 &)
export RUNBACK_JOB=$token

(
    exec {meter_input}>&-
    trap - INT QUIT # A command in the background would ignore them.
    readonly runback_folder=$folder runback_args=("$state" "$id" "$requeued")
    lend_variables "$job_script"
    # shellcheck disable=SC1091
    . "$state/setup.sh"
    cd "$runback_folder" && exec bash "${runback_args[0]}/run.sh" "${runback_args[@]}"
) &
script=$!

# A signal that the scheduler sends to the job's shell alone, as a warning of the time limit, is meant for the script.
signalled=0
for signal in HUP INT QUIT USR1 USR2 ALRM URG XCPU; do
    # shellcheck disable=SC2064
    trap "woken=1; kill -$signal $script 2>/dev/null" "$signal"
done
trap 'woken=1 signalled=1; kill -TERM $script 2>/dev/null' TERM
wait_for_script() {
    woken=1
    while ((woken)); do
        woken=0
        wait "$script"
        status=$?
    done
}
wait_for_script
code=$status
[ ! -s "$state/watched" ] || note_rewritten "$state" 2>/dev/null

# A shared disk may show the exit record before the logs' ends. Their sizes tell a poll what to wait for.
find . -maxdepth 2 \( -name '[.0-9]?*' -o -name 'processor*' \) -prune -o \
    -type f -newer "$state/started" ! -name "$output" -printf '%T@ %s %P\n' 2>/dev/null |
    sort -rn | head -n 20 >"$state/sizes"
# A site's purge takes files one by one. By this count, a download notices.
((signalled)) || timeout 20 find . -mindepth 2 -type f ! -path './.runback/*' -printf . 2>/dev/null | wc -c >"$state/file_count"

# The workload's last step can't change the verdict. If it is killed, `earned` keeps the script's own exit record, and
# how long the output was before the scheduler wrote of the kill.
if ((!signalled)) && [ -f "$state/after.sh" ]; then
    { echo "$code $SECONDS 0" && stat --printf='%s %n\n' "$output"; } >"$state/earned" 2>/dev/null
    "$BASH" "$state/after.sh" "$state" "$SECONDS" </dev/null >"$state/after.log" 2>&1 {meter_input}>&- &
    script=$!
    wait_for_script
    ((signalled || status)) || rm -f "$state/earned"
    signalled=0
fi
exec {meter_input}>&-
await_meter "$state/attempts"
echo "$code $SECONDS $signalled" >"$state/exit.new" || no_room
mv "$state/exit.new" "$state/exit"
exit "$code"
