# shellcheck shell=bash disable=SC2016,SC2154
# Which OpenFOAM a site has, and a setup that loads one. It comes after modules.sh. installations.py sets `works`.

most_tried=4
# Many modules only name the file that must still be sourced.
bashrc_files=('$FOAM_BASH' '$FOAM_BASHRC' '$FOAM_INIT' '$FOAM_INSTALL_DIR/etc/bashrc' '$WM_PROJECT_DIR/etc/bashrc')

newest_first() {
    awk '{ print (match($0, /[0-9]+/) ? substr($0, RSTART, RLENGTH) : 0), $0 }' | sort -k1,1nr -k2Vr | cut -d' ' -f2-
}

# version_after LINES: fails unless OpenFOAM works after them.
version_after() {
    local banner='$(blockMesh -help | sed -nE "s/^Using: OpenFOAM-( [(])?([[:alnum:].]+).*/\2/p")' output
    output=$(in_new_shell 20 "$1"$'\n'"$works && echo \"runback-version=\${WM_PROJECT_VERSION:-$banner}\"")
    [[ $output =~ runback-version=([^[:space:]]*) ]] && echo "${BASH_REMATCH[1]}"
}

# offer LINES [CONDITION]: end the search if they work.
offer() {
    local version
    ((SECONDS < deadline)) || exit
    version=$(version_after "${1//$'\n'/ || exit$'\n'}${2-}") && say setup "$1" "$version" && exit
}

offer_a_setup() (
    local name load file deadline=$((SECONDS + 40))
    for name in "${modules[@]:0:most_tried}"; do
        load=$(awk -F'|' -v name="$name" '$1 == name { print $2 " " }' <<<"$needs")
        load="module load $load$name"
        offer "$load" ' || exit'
        for file in "${bashrc_files[@]}"; do
            in_new_shell 20 "$load && [ -f \"$file\" ]" >/dev/null && offer "$load"$'\n'"source \"$file\""
        done
    done
    for file in {/usr/lib/openfoam,/opt,"$HOME"/OpenFOAM}/[Oo]pen[Ff][Oo][Aa][Mm]*/etc/bashrc; do
        [ ! -f "$file" ] || echo "$file"
    done | sort -Vr | while IFS= read -r file; do offer "source $(printf %q "$file")"; done
)

find_installations() {
    local version
    mapfile -t modules < <(module_names "$setup" | grep -iE 'openfoam|foam-extend' | newest_first)
    needs=$(module_needs "${modules[@]:0:40}")
    say modules "${modules[*]}" "$needs"
    if version=$(version_after "$setup"); then say version "$version"; else offer_a_setup; fi
}
