#!/bin/sh
# Stands first on the PATH under the name of a utility. What the script throws away goes to a log, or a death would not show.

name=${0##*/}
PATH=$(printf '%s\n' "$PATH" | tr : '\n' | grep -vxF -- "${0%/*}" | paste -sd : -)
# shellcheck disable=SC3013 # Every sh has -ef.
if [ /dev/fd/1 -ef /dev/null ] && [ /dev/fd/2 -ef /dev/null ]; then
    exec >>"${0%/.runback/*}/log.$name.silenced" 2>&1
fi
exec "$name" "$@"
