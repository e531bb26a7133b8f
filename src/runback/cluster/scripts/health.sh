# shellcheck shell=bash disable=SC2154
# What `runback doctor` asks of a cluster.

# checked NAME COMMAND...
checked() {
    output=$("${@:2}" 2>&1)
    say check "$1" "$?" "${output:${#output} > 500 ? -500 : 0}"
}

scheduler_answers() {
    type -P "$program" >/dev/null || { echo "$program was not found" && return 1; }
    list_jobs "" >/dev/null && command -v "$program"
}

# look_for SCHEDULER SIGN
look_for() {
    ! timeout 20 bash -c "$2" >/dev/null 2>&1 || say found "$1"
}

# say_refusal: why a job with no options would not be taken.
say_refusal() {
    output=$(try_options 2>&1) || say refusal "$output"
}

# find_base REMOTE_BASE_DIR: sets `base`.
find_base() {
    base=$1
    [[ $base == /* ]] || base=$HOME/${base#\~}
    say base "$HOSTNAME" "$(realpath --canonicalize-missing -- "$base")"
}

base_is_writable() {
    local file
    mkdir -p -- "$base" && file=$(mktemp -- "$base/.probe.XXXXXX") && rm -- "$file" && realpath --no-symlinks -- "$base"
}

# look_from_a_node FOLDER OPTION...: a node may have a folder of its own by that name, so it must find a new file.
look_from_a_node() {
    local file seen
    file=$(mktemp -- "$1/.probe.XXXXXX") || return
    # shellcheck disable=SC2016
    seen=$(run_at_once "${@:2}" -- /bin/sh -c 'test -e "$0"; echo "seen $? $(uname -n)"' "$file" 2>/dev/null)
    rm -f -- "$file"
    [[ ! $seen =~ seen\ ([01])\ ([^[:space:]]+) ]] || say seen "${BASH_REMATCH[2]}" "${BASH_REMATCH[1]}"
}

# probe COMMAND
probe() {
    local runback_probe=$1
    set --
    eval "$setup"
    eval "$runback_probe"
}
