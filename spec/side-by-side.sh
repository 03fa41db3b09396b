#!/usr/bin/env bash
# Runs each spec file in a process of its own, several at once, and adds up what busted counts.
#
# usage: spec/side-by-side.sh BINARY [FILES AND FOLDERS] [BUSTED OPTIONS]
set -uo pipefail

binary=$1
shift
places=() options=()
for word; do
    if [[ $word == *.lua || $word == spec* && -d $word ]]; then places+=("$word"); else options+=("$word"); fi
done

scratch=$PWD/build/scratch
times=${binary%/*}/spec-times # in ms, from the last run, so that the slowest files start first
rm -rf "$scratch"
mkdir -p "$scratch" "$times"

files() {
    local place
    for place in "${places[@]:-spec}"; do
        if [[ -d $place ]]; then find "$place" -name '*_spec.lua'; else echo "$place"; fi
    done
}

slowest_first() {
    local file
    while read -r file; do
        echo "$(cat "$times/${file//\//-}" 2>/dev/null || echo 0) $file"
    done | sort -k 1,1nr -k 2 | cut -d ' ' -f 2-
}

COUNTS='^[0-9]+ success(es)? / [0-9]+ failures? / [0-9]+ errors? / [0-9]+ pending'

# Prints a line for the file, and all its output unless every spec passed.
run_one() {
    local name=${1//\//-} start=${EPOCHREALTIME/[.,]/} status=0
    local log=$scratch/$name.log
    LUTRA_SCRATCH=$scratch/${name%.lua} "$binary" spec/run.lua "${options[@]}" "$1" >"$log" 2>&1 </dev/null ||
        status=$?
    local ms=$(((${EPOCHREALTIME/[.,]/} - start) / 1000)) report
    echo "$ms" >"$times/$name"
    report=$(printf '%-48s %3d.%d s' "$1" $((ms / 1000)) $((ms % 1000 / 100)))
    if ((status != 0)); then
        touch "$scratch/$name.failed"
        report+=$'  FAILED with exit status '$status$'\n'$(grep -Ev "$COUNTS" "$log")
    elif grep -q '^Pending' "$log"; then
        report+=$'\n'$(grep -A 1 '^Pending' "$log")
    fi
    echo "$report"
}

# Specs often wait for a program that they start, so there is one more process than there are cores.
# Bash would let a job in the background ignore Ctrl-C, which specs send, unless it controls the jobs.
set -m
stop_all() {
    local job
    for job in $(jobs -p); do kill -- "-$job"; done
    exit 130
}
trap stop_all INT TERM
running=0
for file in $(files | slowest_first); do
    if ((running++ > $(nproc))); then wait -n; fi
    run_one "$file" &
done
wait

failed_files=$(find "$scratch" -maxdepth 1 -name '*.failed' | wc -l)
grep -Eh "$COUNTS" "$scratch"/*.log | awk -v files="$failed_files" -v seconds="$SECONDS" '
    { passed += $1; failed += $4; errors += $7; skipped += $10 }
    END {
        if (files && !failed && !errors) errors = files # they ended before busted could count
        printf "%d successes / %d failures / %d errors / %d pending : %d seconds\n", passed, failed, errors, skipped, seconds
        exit failed || errors
    }'
