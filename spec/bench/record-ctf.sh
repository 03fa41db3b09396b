#!/usr/bin/env bash
# Records so many pairs of user-space events with a session daemon of its own.
#
# usage: record-ctf.sh DEMO_FOLDER PAIRS OUTPUT
set -euo pipefail
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
cc -O2 -I"$1" "$1/demo.c" -o "$work/demo" -llttng-ust -llttng-ust-common -ldl

# Root's daemon would be the whole machine's.
user=()
if ((EUID == 0)); then
    chown nobody "$work"
    user=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
fi
own() { "${user[@]}" env HOME="$work" LTTNG_HOME="$work" LTTNG_UST_ALLOW_BLOCKING=1 "$@" >/dev/null; }

own lttng-sessiond --no-kernel --background --pidfile "$work/pid"
trap 'kill "$(cat "$work/pid")"; sleep 1; rm -rf "$work"' EXIT
own lttng create -o "$work/trace"
own lttng enable-channel -u c --subbuf-size 1M --num-subbuf 16 --blocking-timeout=inf
own lttng enable-event -u -c c 'demo:*'
own lttng add-context -u -t vpid -t vtid -t procname
own lttng start
own "$work/demo" load "$2" 0
own lttng destroy
cp -r "$work/trace" "$3"
