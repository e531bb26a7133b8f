# shellcheck shell=bash disable=SC2154,SC2034
# What the results hold, and the samples that were taken of them. It needs measuring's results.sh, and no OpenFOAM.

# It changes whenever the results do, whoever changed them. One rank stands for all.
results_stamp() {
    find -L [0-9]*/ ./-[0-9]*/ constant system processor0 processors[0-9]*/ -type f -printf '%p %s %T@\n' 2>/dev/null |
        LC_ALL=C sort | cksum
}

# Read from the ranks' folders, if they are of the same run.
choose_ranks() {
    local rank_parts=(processors[0-9]*)
    [ -d "${rank_parts[0]}" ] || rank_parts=(processor[0-9]*)
    [ -d "${rank_parts[0]}/$time" ] || return
    parts=("${rank_parts[@]}") ranks=${#rank_parts[@]}
    [[ ! ${parts[0]} =~ ^processors([0-9]+) ]] || ranks=${BASH_REMATCH[1]}
}

# A script may reconstruct only the latest time, and leave the others with the ranks.
choose_all_times() {
    [ "${parts[0]}" = . ] && choose_ranks || return 0
    times_in "${parts[0]}" | grep -qvxF -e 0 -e "$(times_in .)" || parts=(.) ranks=1
}

# choose_one_time NUMBER: sets `time`. The ranks come first, since setFields may have run on them alone.
choose_one_time() {
    local found
    choose_ranks
    found=$(time_near "$1")
    [ -n "$found" ] || parts=(.) ranks=1
    time=$(time_near "$1")
    [ -n "$time" ]
}

# A folder's name has six digits of its time, as a rule.
time_near() {
    times_in "${parts[0]}" | awk -v asked="$1" '
        { off = ($1 - asked) ^ 2 }
        off <= (1e-5 * asked) ^ 2 && (name == "" || off < least) { name = $1 ""; least = off }
        END { print name }'
}

is_steady() {
    sed 's|//.*||' system/fvSchemes system/*/fvSchemes 2>/dev/null | grep -qE 'default\s+(steadyState|localEuler)'
}

list_zones() {
    gzip -cdf -- "${parts[0]}/$(mesh_time cellZones)/$region/polyMesh/cellZones"* 2>/dev/null |
        grep -aB1 '^ *{' | sed 's/.*[( ]//' | grep -aE '^[^{}-]' | grep -avxE 'FoamFile|meta'
}

# send_samples FOLDER TOKEN STORE TIMES [KEY...]: call it in a subshell. TIMES is latest, all or one.
send_samples() {
    local token=$2 store=$3 key stamp made_of parts ranks time regions region
    cd -- "$1" 2>/dev/null || return
    export LC_ALL=C
    choose_results
    [[ -z $time || $4 != all ]] || choose_all_times
    [[ -z $time || $4 != one ]] || choose_ranks
    say latest_results "$token" "$time" "$ranks"
    [ -n "$time" ] || return 0
    say written_times "$token" "$(times_in . && choose_ranks && times_in "${parts[0]}")"
    ! is_steady || say steady_run "$token"
    find_regions
    for region in "${regions[@]}"; do
        say region_holds "$token" "$region" "$(list_fields)" "$(list_patches)" "$(list_zones)"
    done
    stamp=$(results_stamp)
    for key in "${@:5}"; do
        first_line made_of "$store/$key"
        [ "$made_of" = "$stamp" ] || continue
        say samples "$token" "$key"
        tail -n +2 -- "$store/$key" | gzip
    done
}
