# shellcheck shell=bash
# note_rewritten STATE: which of the files named in STATE/watched were written since the job began, by any program.
# STATE/rewritten gets TIME, NAME and CONTENT for each, and a NUL after each of those. A large or binary file's is empty.
note_rewritten() (
    export LC_ALL=C
    largest=32768 room=65536 # One poll may fetch this for hundreds of jobs.
    began=$(stat --format=%.9Y "$1/started") || exit
    while IFS=' ' read -rd '' written size name; do
        [ -f "$name" ] || continue
        ((10#${written/./} >= 10#${began/./})) || continue
        if ((size <= largest && size <= room)) && ! IFS= read -rd '' content <"$name"; then
            room=$((room - size))
        elif [[ $name == 0/* ]] && cmp -s "$name" "0.orig/${name#0/}"; then
            continue
        else
            content=''
        fi
        printf '%s\0' "$written" "$name" "$content"
    done < <(xargs -0 stat -L --printf='%.9Z %s %n\0' -- <"$1/watched") >"$1/rewritten"
)
