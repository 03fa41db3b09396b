#!/usr/bin/env bash
# In a user's folder, the language server finds each misspelt name, and nothing in what lutra new writes.
#
# usage: stubs.sh LUTRA LANGUAGE_SERVER ITS_META_FOLDER
set -euo pipefail

work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export XDG_CONFIG_HOME=$work
unset LUTRA_PATH

for start in 'command mine' 'format mine' 'override formats/pocl/phases'; do
    # shellcheck disable=SC2086
    "$1" new $start >/dev/null
done
cat >"$work/lutra/scripts/slips.lua" <<'LUA'
local lutra = require "lutra"
lutra.opn "t"
local slices = lutra.open("t").slices
slices:wher "dur"
lutra.open("t").slices:where("dur"):sotr "dur"
lutra.rule("{a}"):pars "a"
LUA
sed 's/:where(.*, options)/:head(options.ovr)/; s/my_mine/my_slip/' "$work/lutra/scripts/mine.lua" \
    >"$work/lutra/scripts/slip.lua"

"$2" --check="$work/lutra" --checklevel=Warning --logpath="$work/log" --metapath="$3" >"$work/said" || true
found=$(sed -n 's/.*Undefined field .\([a-z]*\).*/\1/p' "$work/said" | sort | xargs)
if [[ $found != 'opn ovr pars sotr wher' ]] || ! grep -q ' 5 problems' "$work/said"; then
    cat "$work/said" >&2
    exit 1
fi
