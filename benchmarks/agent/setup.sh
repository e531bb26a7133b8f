# shellcheck shell=bash
# What a request's `setup` may call. It runs in the work folder, with OpenFOAM loaded.

folder() { mkdir -p "$1" && cd "$1" || exit; }

tutorial() { cp -r "$FOAM_TUTORIALS/$1/." .; }

# put FILE: standard input becomes the file.
put() { mkdir -p "$(dirname "$1")" && cat > "$1"; }

# dict FILE [CLASS]: the same, under OpenFOAM's banner and header.
dict() {
    local header='FoamFile\n{\n    version     2.0;\n    format      ascii;\n    class       %s;\n    object      %s;\n}\n\n'
    {
        head -n 7 "$FOAM_TUTORIALS/incompressible/icoFoam/cavity/cavity/0/U"
        # shellcheck disable=SC2059
        printf "$header" "${2:-dictionary}" "${1##*/}"
        cat
    } | put "$1"
}

# entry FILE KEY VALUE: change a one-line entry, and leave the rest of the file as it is.
entry() {
    grep -qE "^ *$2 " "$1"
    sed -i -E "s|^( *$2 +)[^;]*;|\1$3;|" "$1"
}

# functions: standard input becomes the function objects of the controlDict.
functions() {
    sed -i -e '/^functions/,$d' -e '/^\/\/ \*\*\*/d' system/controlDict
    { printf 'functions\n{\n'; sed 's/^./    &/'; echo '}'; } >> system/controlDict
}

# allrun STEP...: an Allrun that runs these programs.
allrun() {
    # shellcheck disable=SC2016
    printf '%s\n' '#!/bin/sh' 'cd "${0%/*}" || exit' '. ${WM_PROJECT_DIR:?}/bin/tools/RunFunctions' '' > Allrun
    printf 'runApplication %s\n' "$@" >> Allrun
    chmod +x Allrun
}
