# shellcheck shell=bash disable=SC2154,SC1091
# run.sh STATE JOB_ID REQUEUED: run the case's script. After an interruption, see in the logs which step was running,
# and go on from there with the script's copy in restart/. plan.sh holds what was decided at the submit.

state=$(cd -- "$1" && pwd) id=$2 requeued=$3
. "$state/plan.sh"
. "$state/logs.sh"
. "$state/times.sh"
. "$state/stages.sh"

first_state=${state%/*}/${resumes:-${state##*/}} # That of the job that began this run.
kept=$kept_logs$id
while [ -e "$kept" ]; do kept+=+; done

give_up() {
    echo "runback: error: $1" >&2
    exit 1
}

read_run() {
    IFS=$'\t' read -r started program outcome solves ranks folder log <<<"$1"
}

# Sets `runs`, and `target` to the index of the last solver, or else of the last program. It is -1 if nothing ran.
find_target() {
    local index solver=-1
    touch -- "$first_state/repeated"
    mapfile -t runs < <(list_runs "$stamp" | grep -vFf "$first_state/repeated")
    for index in "${!runs[@]}"; do
        read_run "${runs[index]}"
        [ "$solves" = false ] || solver=$index
    done
    target=$((solver < 0 ? ${#runs[@]} - 1 : solver))
    solver_started=false
    ((solver < 0)) || solver_started=true
}

# A solver whose output went elsewhere leaves only its time steps.
add_unlogged_solver() {
    local rank ranks=1
    [[ $continued == false || $solver_steps != 0 ]] || return 0
    rank=$(rank_folders | head -n 1)
    [ -z "$rank" ] || ! has_results "$rank" "$stamp" || ranks=2
    ((ranks > 1)) || has_results . "$stamp" || return 0
    ((solver_steps == 1)) || not_sure "The case has results, but no log tells which step wrote them."
    target=${#runs[@]} solver_started=true
    runs+=("$(printf '%s\t' unlogged "${solvers[0]}" cut true "$ranks" .)/dev/null")
}

# Sets `after` if the target ran to its end. A solver that was told to stop early has not.
see_how_it_ended() {
    local end
    read_run "${runs[target]}"
    logged=$(gzip -cdf -- "$log" | last_time)
    if [[ $outcome == ended && $solves == true ]]; then
        end=$(sed -n 's/^ *endTime[[:space:]]\+\([-+.0-9e]\+\) *;.*/\1/p' "$folder/system/controlDict" | tail -n 1)
        if is_less "${logged:-0}" "${end:-0}" 0.999; then
            outcome='cut'
            check_early_end
        fi
    fi
    [[ $goes_on == false || $solves == false || $log -nt $state/started ]] || outcome='cut'
    after=false
    [[ $outcome == cut || $outcome == fatal ]] || after=true
}

# Tell guard.sh which runs to pass.
aim() {
    local run names=$program
    [ "$solves" = false ] || names=$(IFS=/ && echo "$program/${solvers[*]}")
    rm -f -- "$state/reached" "$state/after" "$state/changed" "$state/route"
    for run in "${runs[@]:0:target}"; do
        read_run "$run"
        if [[ /$names/ == */"$program"/* ]]; then
            [[ $outcome == cut || $outcome == fatal ]] || was_restarted || echo "$names" >>"$state/route"
        elif [ "$outcome" = fatal ]; then
            give_up "$program had failed (see $log), so there is no good run to continue. Submit the case as a new job."
        fi
    done
    echo "$names" >>"$state/route"
    [ "$after" = false ] || : >"$state/after"
    [[ $after == false || $solver_started == false ]] || pass_what_is_done_once
    read_run "${runs[target]}"
}

# setFields would change the results a second time, and reconstructPar may have no ranks' folders left.
pass_what_is_done_once() {
    local index
    for ((index = target + 1; index < ${#runs[@]}; index++)); do
        read_run "${runs[index]}"
        [ "$outcome" = ended ] || break
        [[ " ${done_once[*]} " == *" $program "* ]] || continue
        echo "$program" >>"$state/route"
        target=$index
    done
}

# A solver may have begun again from an early time, over the results of the run before it. Sets the times at which it
# `began` and that it `reached`, the `earlier_end` of that other run, and the `earlier_log` if it dates that end.
# shellcheck disable=SC2034 # times.sh reads them.
look_back() {
    local run own_folder=$folder own_log=$log
    began='' earlier_end='' earlier_log=''
    [ -f "$log" ] || return 0
    began=$(own_lines "$log" "$started" | first_time)
    reached=$(own_lines "$log" "$started" | last_time)
    for run in "${runs[@]:0:target}"; do
        read_run "$run"
        [[ $solves == true && $folder == "$own_folder" && $outcome != cut ]] || continue
        earlier_end=$(own_lines "$log" "$started" | last_time)
        if [[ $own_log -nt $log ]]; then earlier_log=$PWD/$log; else earlier_log=''; fi
    done
    read_run "${runs[target]}"
}

# Take away what the target and the steps after it left half done. runApplication skips any step that has a log.
clear_the_way() {
    local run other target_log=$log
    if [[ $after == false && $solves == true ]]; then
        look_back
        [[ $outcome == cut || $outcome == fatal ]] || logged=ended
        rewind "$folder" "$ranks" "${logged:--}" || give_up "The time steps in $folder can't be used to restart."
        RUNBACK_SOLVING=$(cd -- "$folder" && pwd)
    elif [[ $after == false && $program == decomposePar ]] && ! grep -qaE '^Exec.* -(fields|region)' -- "$log"; then
        (cd -- "$folder" && for other in $(rank_folders); do set_aside "${other%/}"; done)
    fi
    while IFS= read -rd '' other; do
        [[ $other == "$target_log" || ! $other -nt $target_log || ! -f $target_log ]] || move_aside "$other"
    done < <(find_logs .)
    for run in "${runs[@]:target+1}"; do
        read_run "$run"
        echo "$started" >>"$first_state/repeated"
        [ "$log" = "$target_log" ] || move_aside "$log"
    done
    read_run "${runs[target]}"
    if [ "$after" = false ]; then
        [ "$solves" = true ] || echo "$started" >>"$first_state/repeated"
        echo "$started" >>"$first_state/stopped"
        [ ! -f "$log" ] || move_aside "$log"
    fi
    keep_logs
}

# run_copy: returns only if the script never came to the target.
run_copy() {
    local code
    rm -f -- "${host_files[@]}"
    chmod -R u+x -- "$state/restart"
    "$state/restart/$script" "${arguments[@]}" <&0 &
    local child=$!
    for name in HUP USR1 USR2 ALRM URG XCPU TERM; do
        # shellcheck disable=SC2064
        trap "kill -$name $child" "$name"
    done
    until wait "$child"; code=$?; ! kill -0 "$child" 2>/dev/null; do :; done
    [ ! -e "$state/reached" ] || exit "$code"
}

# The case's own restart script expects a case that is ready for the solver.
is_prepared() {
    [[ $solver_started == true || -z $last_preparation ]] ||
        printf '%s\n' "${runs[@]}" | cut -f 2,3 | grep -qxF "$last_preparation"$'\t'ended
}

# restart: returns only where it is right to run the script from its top.
restart() {
    export RUNBACK_STATE=$state RUNBACK_CASE=$PWD RUNBACK_NOT_SOLVING=$not_solving RUNBACK_SOLVING=''
    stamp=$first_state/started
    [ ! -e "$first_state/started_again" ] || stamp=$first_state/started_again
    find_target
    ((target < 0)) || read_run "${runs[target]}"
    [[ $solver_started == false || -d $folder ]] || target=-1 solver_started=false runs=() # A node's own disk.
    [ "$solver_started" = true ] || add_unlogged_solver
    ((target < 0)) || see_how_it_ended

    if [ -f "$own_restart" ] && is_prepared; then
        if [ -z "$(rank_folders)" ]; then # It may decompose again.
            ranks=1
            move_aside ./log.decomposePar
        fi
        if ((target < 0)); then keep_logs; else clear_the_way; fi
        # It may start a solver that had ended, which must not begin again over its results.
        [ "$solver_started" = false ] || RUNBACK_SOLVING=$(cd -- "$folder" && pwd)
        prepare_start || exit
        chmod u+x -- "$own_restart"
        exec "./$own_restart" "${arguments[@]}"
    fi
    [ "$solver_started" = false ] || check_stages
    [[ $solver_started == false || -z $obstacle ]] || give_up "$obstacle"
    if ((target >= 0)) && [ -z "$obstacle" ]; then
        [[ $solver_started == true || " ${uncountable[*]} " != *" $program "* ]] ||
            give_up "The logs don't tell which run of $program was interrupted. Submit the case as a new job."
        aim
        clear_the_way
        run_copy
        [ "$solver_started" = false ] || give_up "$script can't be restarted: it never came to $program. $advice"
    fi
    while IFS= read -rd '' log; do [ "$stamp" -nt "$log" ] || move_aside "$log"; done < <(find_logs .)
    : >"$first_state/started_again"
}

if [ -d "$state/silenced" ]; then
    chmod -R u+x -- "$state/silenced"
    PATH=$state/silenced:$PATH
fi
[[ $requeued != true && -z $resumes ]] || restart
[ "$continued" = false ] || make_way
exec "${interpreter[@]}" "./$script" "${arguments[@]}"
