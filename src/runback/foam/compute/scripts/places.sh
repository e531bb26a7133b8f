# shellcheck shell=bash disable=SC2154,SC2034
# Places and means that take more than one plain function object. Each function gets the index of a sampling.

most_bytes_to_search=50000000 # Of the mesh's `owner` files: about two million cells.

# select_cells INDEX...: topoSet makes a zone and a set for each that needs one, named by its key.
select_cells() {
    local at actions='' source file command=(topoSet -time "$time")
    for at; do
        [[ ${kinds[at]} == box || ($fork == org && ${kinds[at]} == extreme_cells) ]] || continue
        source="source zoneToCell; zone ${places[at]};"
        [[ -n ${places[at]} && ${places[at]} != '('* ]] || source="source boxToCell; box $(box_of "$at");"
        actions+="{ name ${keys[at]}; type cellZoneSet; action new; $source } "
    done
    [ -n "$actions" ] || return 0
    # What topoSet writes must not be a link into the case.
    find "$shadow" -type d -path '*/polyMesh/sets' -prune -exec rm -rf -- {} +
    while IFS= read -rd '' file; do
        cp -L -- "$file" "$work/zones" && mv -f -- "$work/zones" "$file" || return
    done < <(find "$shadow" -path '*/polyMesh/*Zones*' -print0)
    file=$shadow/system/$region/topoSetDict
    rm -f -- "$file"
    echo "FoamFile { version 2.0; format ascii; class dictionary; object topoSetDict; } actions ($actions);" >"$file"
    write_functions </dev/null
    [ -z "$region" ] || command+=(-region "$region")
    (cd -- "$shadow" && launch "${command[@]}") </dev/null >"$work/log.topoSet" 2>&1
}

box_of() {
    if [[ ${places[$1]} == '('* ]]; then echo "${places[$1]}"; else echo '(-1e30 -1e30 -1e30) (1e30 1e30 1e30)'; fi
}

# why_not INDEX: prints why it would get no number, or a false one.
why_not() {
    local field=${fields[$1]}
    if [[ ${sources[$1]} == stored ]] && ! row_of "$field" "$stored" >/dev/null; then
        echo "time $time has no field $field"
    elif [[ ${kinds[$1]} == box ]] && grep -qsa "${keys[$1]} now size 0" "$work/log.topoSet"; then
        echo 'no cell has its centre in the box. Positions are in metres'
    elif [[ ${kinds[$1]} == box && $when == all && $time != 0 && $(mesh_time points) == "$time" ]]; then
        echo 'the mesh moves, so a box holds other cells at each time. Ask for one time'
    elif [[ ${kinds[$1]} == extreme_cells ]] && is_too_large_to_search; then
        echo 'the mesh is too large to list its cells'
    elif [[ ${kinds[$1]} == plane && ${settings[$1]} == flow_mean && $fork == com && $version -lt 2012 ]] && has_mass_flux; then
        echo 'before v2012 it cannot weight a plane by the flow of mass. Use a patch'
    fi
}

is_too_large_to_search() {
    local bytes
    bytes=$(find -L "${parts[@]}" -path '*/polyMesh/owner*' -printf '%s\n' | awk '{ sum += $1 } END { printf "%.0f", sum }')
    ((bytes > most_bytes_to_search))
}

has_mass_flux() {
    local flux
    if flux=$(row_of phi "$stored"); then [[ $flux =~ Field\ +1 ]]; else row_of rho "$stored" >/dev/null; fi
}

# Prints the fields that weight it: none, unless it is a flow or a mean by the flow.
carriers_of() {
    if [[ ${kinds[$1]} == patch && ${settings[$1]} == flow_mean ]]; then
        echo phi
    elif [[ ${kinds[$1]} == plane && (${settings[$1]} == flow_mean || ${fields[$1]} == phi) ]]; then
        if has_mass_flux; then echo U rho; else echo U; fi
    fi
}

# weighted OPERATION FIELD...: openfoam.com has operations of their own for it.
weighted() {
    local operation=$1
    [ "$fork" = org ] || operation=weighted${1^}
    if (($# > 2)); then echo "$operation; weightFields (${*:2})"; else echo "$operation; weightField $2"; fi
}

# flow_mean_over_patch INDEX FIELD
flow_mean_over_patch() {
    over_patch "${keys[$1]}" "${places[$1]}" "$(weighted average phi)" "$2"
    function_object mag_phi mag 'field phi; result mag_phi;'
    over_patch "${keys[$1]}_flow" "${places[$1]}" sum phi mag_phi
}

# over_plane INDEX FIELD
over_plane() {
    local key=${keys[$1]} field=$2 operation=${settings[$1]} speed=U${places[$1]%% *} density=() interpolate=false
    local carriers place flows=() scheme=cell
    carriers=$(carriers_of "$1")
    [[ $carriers != *rho ]] || density=(rho)
    [ -z "$carriers" ] || function_object components_of_U components 'field U;'
    # Interpolation puts a mean at the very plane, but it smooths a velocity's profile, and so loses flow.
    [[ -n $carriers || $operation != area* || ${fields[$1]} == U ]] || interpolate=true
    if [ "$field" = phi ]; then
        field=$speed operation=areaIntegrate
        ((${#density[@]} == 0)) || operation=$(weighted areaIntegrate rho)
    elif [ "$operation" = flow_mean ]; then
        operation=$(weighted areaAverage "$speed" "${density[@]}")
        function_object "mag_$speed" mag "field $speed; result mag_$speed;"
        flows=("$speed" "mag_$speed")
    fi
    if [ "$fork" = com ]; then # Its own sampledSurface neither interpolates nor, in older versions, weights.
        [ "$interpolate" = false ] || scheme=cellPoint
        function_object "${key}_cut" surfaces "libs (\"libsampling.so\"); surfaceFormat none; store true;" \
            "sampleScheme $scheme; interpolationScheme $scheme; fields ($field ${flows[*]} ${density[*]});" \
            "surfaces (cut { $(plane_of "$1") interpolate false; });"
        place="regionType functionObjectSurface; name ${key}_cut.cut;"
    else
        place="regionType sampledSurface; name cut; sampledSurfaceDict { $(plane_of "$1") interpolate $interpolate; }"
    fi
    place+=' writeFields false; writeArea true;'
    ((${#flows[@]} == 0)) || function_object "${key}_flow" surfaceFieldValue "$place operation areaIntegrate; fields (${flows[*]});"
    function_object "$key" surfaceFieldValue "$place operation $operation; fields ($field);"
}

# The place is the axis, and then a point and the normal.
plane_of() {
    echo "type plane; planeType pointAndNormal; pointAndNormalDict { ${places[$1]#* } } triangulate false;"
}

# Where as much flows back as forth, a mean by the flow is a quotient of round-off.
lacks_net_flow() {
    # shellcheck disable=SC2016
    find "$shadow/postProcessing" -type f -path "*/${keys[$1]}_flow/*" -exec cat {} + 2>/dev/null | awk '
        !/^#/ && NF { found = 1; net = $(NF - 1); gross = $NF }
        END { exit !(found && net * net <= 1e-4 * gross * gross) }'
}

force_on_patch() {
    local rho='rho rhoInf; rhoInf 1;'
    [[ ! $(row_of p "$stored") =~ Field\ +1 ]] || rho='rho rho;'
    function_object "${keys[$1]}" forces "libs (\"libforces.so\"); patches (${places[$1]}); CofR (0 0 0); $rho"
}

# list_values INDEX FIELD: of each cell or face, with its centre.
list_values() {
    local how="libs (\"libsampling.so\"); interpolationScheme cell; fields ($2);" what
    case ${kinds[$1]} in
    extreme_cells)
        what="type cellCentre; bounds $(box_of "$1");"
        [ "$fork" = com ] || what="type cellSet; set ${keys[$1]};"
        function_object "${keys[$1]}" sets "$how setFormat raw; sets (cells { $what axis xyz; });"
        return
        ;;
    extreme_plane) what=$(plane_of "$1") ;;
    *) what="type patch; patches (${places[$1]}); triangulate false;" ;;
    esac
    function_object "${keys[$1]}" surfaces "$how surfaceFormat raw; surfaces (faces { $what interpolate false; });"
}

# Of the rows on standard input, which start with a time and a centre, those in which a column has an extreme.
extreme_rows() {
    awk -v time="$time" '$1 == time + 0 {
            count++
            for (at = 5; at <= NF; at++) {
                if (count == 1 || $at + 0 < least[at]) { least[at] = $at + 0; rows["least", at] = $0 }
                if (count == 1 || $at + 0 > most[at]) { most[at] = $at + 0; rows["most", at] = $0 }
            }
        }
        END { for (each in rows) print rows[each] }'
}

# openfoam.com starts with the total, and openfoam.org with the parts of the pressure and the friction.
total_force() {
    if [ "$fork" = com ]; then
        awk '{ print $1, $2, $3, $4 }'
    else
        awk '{ printf "%s %.10g %.10g %.10g\n", $1, $2 + $5, $3 + $6, $4 + $7 }'
    fi
}
