#!/usr/bin/env bash
# Runs one batch of 1,000 traces on each engine, and compares the results. Slurm is a real one of one
# node, which listens on loopback only and is stopped again.
#
# usage: engines.sh LUTRA
set -euo pipefail

lutra=$1
demo=$PWD/spec/samples/demo.ftrace
work=$(mktemp -d)
daemons=()
PATH=$PATH:/usr/sbin
export XDG_CONFIG_HOME=$work/config PARALLEL_HOME=$work SLURM_CONF=$work/slurm.conf
unset LUTRA_PATH

finish() {
    if ((${#daemons[@]} > 0)); then
        kill "${daemons[@]}" 2>/dev/null || true
        wait
    fi
    rm -rf "$work"
}
trap finish EXIT

fail() {
    echo "engines: $*" >&2
    tail -n 20 "$work"/*.log >&2 || true
    exit 1
}

# await WHAT COMMAND...
await() {
    for _ in $(seq 300); do
        "${@:2}" && return
        sleep 0.1
    done
    fail "$1 did not start"
}

is_idle() { [[ $(timeout 2 sinfo --noheader --format %T 2>/dev/null) == idle ]]; }

start_slurm() {
    local host port=$((20000 + RANDOM % 10000))
    host=$(hostname -s)
    mkdir state spool
    cat >slurm.conf <<CONF
ClusterName=check
SlurmctldHost=$host(127.0.0.1)
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
SlurmctldPort=$port
SlurmdPort=$((port + 1))
SlurmUser=$(id -un)
SlurmdUser=$(id -un)
AuthInfo=socket=$work/munge.socket
StateSaveLocation=$work/state
SlurmdSpoolDir=$work/spool
SlurmctldPidFile=$work/slurmctld.pid
SlurmdPidFile=$work/slurmd.pid
ProctrackType=proctrack/linuxproc
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SlurmdParameters=config_overrides
SchedulerParameters=batch_sched_delay=0
MailProg=/bin/true
NodeName=$host NodeAddr=127.0.0.1 CPUs=2
PartitionName=all Nodes=ALL Default=YES
CONF
    chmod 711 .
    mungekey --create --keyfile munge.key
    munged --foreground --socket "$work/munge.socket" --key-file "$work/munge.key" \
        --pid-file "$work/munge.pid" --seed-file "$work/munge.seed" >munged.log 2>&1 &
    daemons+=($!)
    await munged test -S munge.socket
    slurmctld -D >slurmctld.log 2>&1 &
    daemons+=($!)
    slurmd -D >slurmd.log 2>&1 &
    daemons+=($!)
    await Slurm is_idle
    if ss --no-header --listening --tcp --numeric "sport = $port or sport = $((port + 1))" |
        grep -v ' 127\.'; then
        fail "Slurm listens beyond loopback; make '$host' resolve to 127.0.0.1"
    fi
}

cd "$work"
mkdir traces
for number in $(seq 999); do
    head -n $((100 + number % 380)) "$demo" >"traces/run $number 'a' \"b\" {} \$c.txt"
done
echo 'not a trace' >traces/damaged
start_slurm

for engine in local parallel slurm; do
    status=0
    "$lutra" batch top traces/* --top 3 --total --shards 4 --engine "$engine" -o "$engine 's %a {}" \
        >"$engine.log" 2>&1 || status=$?
    grep -q 'traces that failed: 1;' "$engine.log" || fail "$engine gave status $status"
    for name in result status total; do
        cmp "local 's %a {}/$name.csv" "$engine 's %a {}/$name.csv"
    done
done
rows=$(wc -l <"local 's %a {}/result.csv")
((rows == 1 + 999 * 3)) || fail "the result has $rows lines"
grep -q 'JobId=.*_4.* done' slurmctld.log || fail "Slurm ran no job array"
