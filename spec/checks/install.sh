#!/usr/bin/env bash
# Builds a git clone, installs and packages it, deletes it, and then uses each result from elsewhere.
set -euo pipefail

root=$PWD
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
export XDG_CONFIG_HOME=$work/config XDG_STATE_HOME=$work/state
unset LUTRA_PATH

# expect_text PATTERN COMMAND...
expect_text() {
    local output
    if ! output=$("${@:2}" 2>&1) || ! grep -qE -- "$1" <<<"$output"; then
        printf 'install: %s\ndid not print /%s/, but:\n%s\n' "${*:2}" "$1" "$output" >&2
        exit 1
    fi
}

complete_word() {
    # shellcheck disable=SC2016
    bash -c '. "$1"; COMP_WORDS=("${@:2}"); COMP_CWORD=$(($# - 2))
        _lutra "$2" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[*]}"' - "$@"
}

at_the_prompt() {
    expect -f - "$@" <<'TCL'
spawn [lindex $argv 0] repl [lindex $argv 1]
expect "> " { send "#trace.tasks, help 'head'\r" } timeout { exit 1 }
expect -re "returns the first n rows.*22" { send "exit()\r" } timeout { exit 1 }
expect eof
TCL
}

# try PREFIX
try() {
    local lutra=$1/bin/lutra sample=$1/share/lutra/spec/samples/demo.ftrace
    local completion=$1/share/bash-completion/completions/lutra
    rm -rf "$XDG_CONFIG_HOME" report
    expect_text '22 tasks, 21 done' "$lutra" ffrt -f "$sample" -o report
    expect_text '^Label,UID' cat report/task_info.csv
    expect_text 'scripts/mine.lua' "$lutra" new command mine
    expect_text '^Paint' "$lutra" mine "$sample"
    expect_text 'spec/mine_spec.lua' "$lutra" new test mine
    expect_text '1 success / 0 failures' "$lutra" test
    expect_text "$1/share/lutra/lua" cat "$XDG_CONFIG_HOME/lutra/.luarc.json"
    expect_text '@class lutra.Trace' cat "$1/share/lutra/lua/lutra/trace/init.lua"
    expect_text '22' at_the_prompt "$lutra" "$sample"
    expect_text 'A row is a sched slice' "$lutra" -e 'help "sched"' "$sample"
    expect_text 'docs/formats/ftrace.md$' "$lutra" -e 'help "ftrace"'
    expect_text 'reference/README.md' cat "$1/share/lutra/docs/README.md"
    expect_text '^ +ffrt$' man -M "$1/share/man" lutra
    expect_text '^mine$' complete_word "$completion" "$lutra" min
    expect_text '^--pid$' complete_word "$completion" "$lutra" ffrt --pi
    expect_text '^json jsonl$' complete_word "$completion" "$lutra" table --format j
}

# Runs each command of the tutorial as a user who is not root, beside a copy of its samples.
# tutorial PREFIX
tutorial() {
    local home user=()
    home=$(mktemp -d -p "$work")
    cp -r "$1/share/lutra/spec" "$home"
    if ((EUID == 0)); then
        chown -R nobody "$home"
        user=(setpriv --reuid=nobody --regid=nogroup --clear-groups)
    fi
    (cd "$home" && "${user[@]}" env -i HOME="$home" PATH="$1/bin:/usr/bin:/bin" \
        lutra "$work/tutorial.lua" "$1/share/lutra/docs/start/tutorial.md")
}

chmod 755 "$work"
cp spec/checks/tutorial.lua "$work"
git clone --quiet "file://$root" "$work/clone"
mkdir "$work/clone/build"
ln -s "$root/build/tools" "$work/clone/build/tools"
"$work/clone/scripts/dev" package "$(uname -m)" >/dev/null
cmake --install "$work/clone/build" --prefix "$work/first place" >/dev/null
mv "$work"/clone/build/lutra*.deb "$work/lutra.deb"
mkdir "$work/archive"
tar -x -f "$work"/clone/build/lutra*.tar.gz -C "$work/archive" --strip-components 1
mv "$work/first place" "$work/moved tree"
rm -rf "$work/clone"
cd "$work"

try "$work/moved tree"
tutorial "$work/moved tree"
try "$work/archive"
tutorial "$work/archive"
expect_text 'Lua.org' cat archive/share/lutra/licences/liblua5.4-dev
expect_text 'Tim Kientzle' cat archive/share/lutra/licences/libarchive-dev
expect_text 'Free Software Foundation' cat archive/share/lutra/licences/libiberty-dev
expect_text 'XZ Utils' cat archive/share/lutra/licences/liblzma-dev
if objdump -T archive/bin/lutra | grep _sch_tolower; then
    echo "libiberty's table of characters is linked in, and it is under the plain LGPL" >&2
    exit 1
fi
dpkg-deb --extract lutra.deb unpacked
try "$work/unpacked/usr"

# Each library that the binary asks for must come from a package that the .deb depends on.
for library in $(objdump -p unpacked/usr/bin/lutra | awk '$1 == "NEEDED" { print $2 }'); do
    owner=$(dpkg-query --search "*/$(gcc -print-multiarch)/$library" | head -n 1)
    expect_text "(^| )${owner%%:*}( |,|$)" dpkg-deb --field lutra.deb Depends
done
expect_text 'Inst lutra' apt-get install --simulate ./lutra.deb
