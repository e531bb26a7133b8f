# shellcheck shell=bash disable=SC2016
# A site's modules, from Lmod or Environment Modules.

# in_new_shell SECONDS LINES: as a job's shell would run them. `ps` shows nothing of them.
in_new_shell() {
    export -f module ml 2>/dev/null
    # With a slow search, Lmod would write a cache in the home folder.
    LC_ALL=C LMOD_SHORT_TIME=86400 LMOD_TERM_WIDTH=1000 LMOD_PAGER=none MODULES_PAGER='' \
        timeout "$1" "$BASH" <(printf '%s\n' "$2") </dev/null 2>&1
}

# module_names LINES: every module that there is once the lines have run. Only spider sees all of a hierarchy.
module_names() {
    local listing='if [ -n "$LMOD_CMD" ]; then module -t spider; else module -t avail; fi'
    in_new_shell 40 "{ eval $(printf %q "$1"); } >/dev/null 2>&1; type module >/dev/null 2>&1 && $listing" |
        sed -E 's/ *(\(.*\)|<.*>) *$//' | grep -E '^[[:alnum:]_][[:alnum:]_.+@/~-]*$' | grep -v '/$' | sort -u
}

# module_needs MODULE...: a row MODULE|OTHER... for each that can be loaded only after others.
module_needs() {
    (($#)) || return 0
    if [ -n "$LMOD_CMD" ]; then
        in_new_shell 30 "module spider $(printf '%q ' "$@")" | awk '
            ruled && NF == 2 && $1 ~ /:$/ { name = $2 }
            { ruled = /^-----/ }
            wanted && NF { $1 = $1; print name "|" $0; wanted = 0 }
            /You will need to load all module/ { wanted = 1 }'
    else
        in_new_shell 30 "for name in $(printf '%q ' "${@:1:12}"); do echo \"@ \$name\"; module show \"\$name\"; done" | awk '
            $1 == "@" { name = $2 }
            $1 == "prereq" { needs[name] = needs[name] " " $2 }
            END { for (name in needs) print name "|" substr(needs[name], 2) }'
    fi
}

# find_wrong_modules LINES: if the lines can't load some module, say which, and what there is.
find_wrong_modules() {
    local complaint='(are unknown|loaded as requested|a modulefile for):? +["'\''][^[:space:]]+( "[^"]+")*' wrong
    mapfile -t wrong < <(in_new_shell 30 "$1" | tr -s ' \n' ' ' | grep -oE "$complaint" | grep -oE "[\"'][^\"']+[\"']" | tr -d "\"'")
    ((${#wrong[@]} == 0)) || say wrong_modules "${wrong[*]}" "$(module_names "$1")" "$(module_needs "${wrong[@]}")"
}
