#!/usr/bin/env bash
# Runs the five conversions, and a question of each other kind of trace, with two builds. They must write the same.
#
# usage: same-bytes.sh LUTRA OTHER_LUTRA
set -euo pipefail

samples=$PWD/spec/samples
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
gzip -c "$samples/demo.ftrace" >"$work/demo.gz"
iconv -t UTF-16 "$samples/demo.ftrace" | zstd -q >"$work/wide.zst"
zip -qj "$work/both.zip" "$samples/demo.ftrace" "$work/demo.gz"
echo 'for _, member in ipairs(require("lutra").source(...):members()) do
  print(member.name, member.source:bytes())
end' >"$work/members.lua"

# answers LUTRA FOLDER
answers() {
    mkdir "$2"
    cd "$2"
    "$1" ffrt -f "$samples/demo.ftrace" -o ffrt
    "$1" ascend "$samples/ascend/all_kinds" --mhz 100 -o ascend.txt
    "$1" pocl "$samples/pocl/basic.txt" -o pocl.json
    "$1" intel-measure -v "$samples/utrace/stall.csv"
    "$1" simgrid-convert "$samples/simgrid/exchange/list.txt" -o simgrid
    "$1" report "$samples/slow_frame.ftrace" -o report.html
    "$1" ../members.lua ../both.zip
    for trace in ../demo.gz ../wide.zst "$samples"/{chrome/rank0.json,ctf/types_2,tracedat/07_*,perfetto/01_*}; do
        "$1" summary "$trace"
        "$1" table "$trace" events --format jsonl
    done
    cd ..
}

cd "$work"
answers "$1" own >first.txt 2>&1 || { cat first.txt; exit 1; }
mv own first
answers "$2" own >second.txt 2>&1 || { cat second.txt; exit 1; }
diff first.txt second.txt
diff -r first own
