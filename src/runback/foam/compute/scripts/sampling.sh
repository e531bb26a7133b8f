# shellcheck shell=bash disable=SC2154,SC2034
# Take the samples, with as few starts of OpenFOAM as can be. It runs as a measurement: see measuring's functions.sh.
# A sampling's file has the results' stamp, then its field's dimensions or `trouble` and why, and then rows of numbers.

keys=() in_regions=() at_times=() fields=() sources=() makers=() magnitudes=() kinds=() places=() settings=()
most_sample_bytes=100000000

# samplings.py calls it for each.
sampling() {
    keys+=("$1") in_regions+=("$2") at_times+=("$3") fields+=("$4") sources+=("$5") makers+=("$6")
    magnitudes+=("$7") kinds+=("$8") places+=("$9") settings+=("${10}")
}

keep_tables() { :; } # They go to the store, and not with the poll.

sample_all() {
    local stamp when
    store=${store:-$state/$store_name} stamp=$(results_stamp)
    mkdir -p -- "$store" || { note trouble "$store can't be made" && return; }
    [ "${solver##*/}" != icoFoam ] || lend_a_laminar_model
    for region in "${regions[@]}"; do
        for when in $(printf '%s\n' "${at_times[@]}" | sort -u); do (sample_at_those_times); done
    done
}

# `when` is latest, all or a number.
sample_at_those_times() {
    local at stored patches why carrier asked=() plain=() with_models=() after_a_step=()
    local findings=/dev/null # One sampling's trouble is told in its own file.
    case $when in
    latest) ;;
    all) choose_all_times ;;
    *) choose_one_time "$when" || return 0 ;;
    esac
    link_times constant "$time" "$(mesh_time faces)" "$(mesh_time points)"
    stored=$(list_fields) patches=$(list_patches)
    for at in "${!keys[@]}"; do
        [[ ${in_regions[at]} == "$region" && ${at_times[at]} == "$when" ]] || continue
        [[ ! ${kinds[at]} =~ patch|faces|force ]] || row_of "${places[at]}" "$patches" >/dev/null || continue
        asked+=("$at")
    done
    select_cells "${asked[@]}"
    for at in "${asked[@]}"; do
        if row_of "${fields[at]}" "$stored" >/dev/null; then
            # A stored wall field may be of some walls alone, so it is made anew. But a case may mean something else
            # by Q, and openfoam.com's solvers write Qdot themselves.
            [[ ${fields[at]} != Q && ${fields[at]} != Qdot ]] || sources[at]=stored
        fi
        why=$(why_not "$at")
        [ -z "$why" ] || { echo "trouble $why" | keep "$at" && continue; }
        for carrier in $(carriers_of "$at"); do
            row_of "$carrier" "$stored" >/dev/null || sources[at]=solver
        done
        if [[ ${sources[at]} == solver && ${fields[at]} == Qdot ]]; then
            sources[at]=step # Reaction rates are zero until the solver has taken a step.
        fi
        if [[ $fork == org && -n $region && (${fields[at]} == T || ${fields[at]} == 'grad(T)') ]]; then
            sources[at]=solver # There, a coupled wall can be read only with the region beyond it.
        fi
        case ${sources[at]} in
        solver) with_models+=("$at") ;;
        step) after_a_step+=("$at") ;;
        *) plain+=("$at") ;;
        esac
    done
    sample_or_split "${plain[@]}"
    sample_or_split "${with_models[@]}"
    sample_or_split "${after_a_step[@]}"
}

# row_of NAME ROWS: the rest of the row that starts with the name.
row_of() {
    local name rest
    while read -r name rest; do
        [ "$name" != "$1" ] || { echo "$rest" && return; }
    done <<<"$2"
    return 1
}

# sample_or_split INDEX...: one that OpenFOAM refuses must not cost the others their numbers.
sample_or_split() {
    local at half=$(($# / 2))
    (($#)) || return 0
    if sample_together "$@"; then
        for at; do keep_samples "$at"; done
    elif ((half)); then
        sample_or_split "${@:1:half}"
        sample_or_split "${@:half+1}"
    else
        echo "trouble $(first_error "$work/log" 'not 0')" | keep "$1"
    fi
}

sample_together() {
    local at loading=(fields) carriers=() chosen=''
    for at; do
        case ${sources[at]} in
        stored) loading+=("${fields[at]}") ;;
        derived) loading+=("$(made_from "$at")") ;;
        *) loading=("${sources[at]}") ;;
        esac
        read -ra carriers < <(carriers_of "$at")
        [ "${loading[0]}" != fields ] || loading+=("${carriers[@]}")
    done
    if [ "$when" = all ]; then
        chosen=$(times_to_read "${loading[@]}" | paste -sd , -)
    elif [[ $when == latest && ${loading[0]} != step ]] && is_steady; then
        chosen=$(times_to_read "${loading[@]}" | last_few)
    fi
    for at; do functions_for "$at"; done | run_functions "${chosen:-latest}" "${loading[@]}"
}

# times_to_read (fields FIELD... | solver): latest first. A function object may have left times with only its own field.
times_to_read() {
    local each field wanted=("${@:2}")
    [ "$1" = fields ] || wanted=(p p_rgh T)
    for each in $(times_in "${parts[0]}" | sed -n "/^$time\$/,\$p" | grep -vx 0); do
        for field in "${wanted[@]}"; do
            field=${parts[0]}/$each/$region/$field
            [[ ! -e $field && ! -e $field.gz ]] || { echo "$each" && break; }
        done
    done
}

# Of the times on standard input, up to three that span the run's last three tenths. They show if a value still moves.
last_few() {
    awk -v end="$time" '$1 >= 0.7 * end { times[++count] = $1 }
        END { if (count > 1) print times[1] (count > 2 ? "," times[int((count + 1) / 2)] : "") "," times[count] }'
}

functions_for() {
    local key=${keys[$1]} field=${fields[$1]} maker=${makers[$1]} place=${places[$1]} library=fieldFunctionObjects zone
    [ "${kinds[$1]}" != force ] || { force_on_patch "$1" && return; }
    [ "$maker" != Qdot ] || library=combustionModels
    if [ "$maker" = grad ]; then
        function_object "make_$field" grad "field $(made_from "$1"); result $field;"
    elif [[ ${sources[$1]} != stored && -n $maker ]]; then
        function_object "$maker" "$maker" "libs (\"lib$library.so\");"
    fi
    if [ "${magnitudes[$1]}" = true ] && ! is_scalar "$1"; then
        function_object "mag_$field" mag "field $field; result mag_$field;"
        field=mag_$field
    fi
    case ${kinds[$1]} in
    probes) function_object "$key" probes "${settings[$1]} fields ($field);" ;;
    faces) function_object "$key" surfaces "${settings[$1]} fields ($field);" ;;
    extreme_*) list_values "$1" "$field" ;;
    plane) over_plane "$1" "$field" ;;
    patch)
        [ "${settings[$1]}" != flow_mean ] || { flow_mean_over_patch "$1" "$field" && return; }
        over_patch "$key" "$place" "${settings[$1]}" "$field"
        ;;
    cells | box)
        [ "${kinds[$1]}" != box ] || place=$key
        zone='regionType all; select all;'
        [[ $fork == com || $version -lt 13 ]] || zone+=' cellZone all;'
        [ -z "$place" ] || zone="regionType cellZone; name $place; select cellZone; cellZone $place;"
        function_object "$key" volFieldValue "$zone operation ${settings[$1]}; writeFields false; fields ($field);"
        ;;
    esac
}

made_from() {
    if [[ ${fields[$1]} =~ ^grad\((.+)\)$ ]]; then echo "${BASH_REMATCH[1]}"; else echo U; fi
}

is_scalar() {
    if [[ ${sources[$1]} == stored || -z ${makers[$1]} ]]; then
        [[ $(row_of "${fields[$1]}" "$stored") == *Scalar* ]]
    else
        [[ ${makers[$1]} != grad && ${fields[$1]} != vorticity && ${fields[$1]} != wallShearStress ]]
    fi
}

keep_samples() {
    local described of_faces=0 listing=$stored field=${fields[$1]} digest=cat
    [ "${sources[$1]}" = stored ] || listing=$(cd -- "$shadow" && list_fields)
    [ "${sources[$1]}" != step ] || listing='Qdot volScalarField 1 -1 -3 0 0 0 0'
    case ${kinds[$1]} in
    faces) of_faces=1 ;;
    extreme_*) of_faces=1 digest=extreme_rows ;;
    force) field=p digest=total_force ;;
    esac
    # A surface has a file for each time, whose rows don't tell the time.
    # shellcheck disable=SC2016
    (cd -- "$shadow/postProcessing" && find . -type f -path "*/${keys[$1]}/*" ! -name 'moment*' -exec awk -v of_faces="$of_faces" '
        FNR == 1 { count = split(FILENAME, path, "/"); start = of_faces ? path[count - 1] " " : "" }
        !/^#/ && NF { gsub(/[()\t ]+/, " "); print start $0 }' {} +) 2>/dev/null |
        "$digest" >"$work/rows"
    if lacks_net_flow "$1"; then
        echo 'trouble no net flow passes there, so it has no mean by the flow'
    elif (($(wc -c <"$work/rows") > most_sample_bytes)); then
        echo 'trouble its samples are over 100 MB. Ask for fewer points, or for the latest time alone'
    elif described=$(row_of "$field" "$listing") && [ -s "$work/rows" ]; then
        echo "${described#* }" && cat -- "$work/rows"
    else
        echo "trouble $(first_warning)"
    fi | keep "$1"
}

# OpenFOAM only warns of a function object that it can't make.
first_warning() {
    sed 's/^\[[0-9]*\] *//' "$work/log" | grep -aA6 -m1 'FOAM Warning' | grep -avE 'FOAM Warning|^ *(From|in file) ' |
        tr -s '[:space:]' ' ' | cut -c 1-200 | grep . || echo 'it wrote nothing'
}

# keep INDEX: standard input becomes its file, which a reader sees whole or not at all.
keep() {
    local file=$store/${keys[$1]}
    { echo "$stamp" && cat; } >"$file.$$" && mv -f -- "$file.$$" "$file"
}

# icoFoam has no model to ask for a wall's stress. pisoFoam solves the same equations with a laminar one.
lend_a_laminar_model() {
    local name header='FoamFile { version 2.0; format ascii; class dictionary; object dictionary; }'
    solver=pisoFoam
    for name in turbulenceProperties momentumTransport; do
        rm -f -- "$shadow/constant/$name"
        echo "$header simulationType laminar;" >"$shadow/constant/$name"
    done
    for name in constant/transportProperties constant/physicalProperties; do
        [ -f "$name" ] || continue
        rm -f -- "$shadow/$name"
        { cat -- "$name" && printf '\ntransportModel Newtonian; viscosityModel constant;\n'; } >"$shadow/$name"
    done
}
