# shellcheck shell=bash disable=SC2154
# A part of scripts/dev: the packages, and the builds for other processors and other libraries.

declare -A debian_name=([x86_64]=amd64 [aarch64]=arm64) conda_name=([x86_64]=64 [aarch64]=aarch64)
static_libraries=(liblua5.4-dev lua-lpeg-dev lua-cjson-dev lua-filesystem-dev zlib1g-dev libzstd-dev
    libutf8proc-dev libxxhash-dev libsimde-dev libedit-dev libncurses-dev libbsd-dev libsqlite3-dev
    libarchive-dev liblzma-dev libbz2-dev libiberty-dev
    libtinfo6 libbz2-1.0 lua-argparse # for their licences
    lua-term lua-system)              # for busted

# debian_libraries PROCESSOR. Prints a folder in which Debian's libraries for it are unpacked. apt gets
# a state of its own, so that the machine's list of architectures stays as it is.
debian_libraries() {
    local name=${debian_name[$1]}
    local folder=$tools/debian-$name package
    local apt=(apt-get -o "APT::Architecture=$name" -o "APT::Architectures=$name" -o APT::Sandbox::User=root
        -o "Dir::State::lists=$folder/lists" -o "Dir::Cache=$folder/cache" -o Dir::State::status=/dev/null)
    if ! grep -qsxF "${static_libraries[*]}" "$folder/.complete"; then
        mkdir -p "$folder/lists/partial" "$folder/cache"
        quietly "${apt[@]}" update || exit
        (cd "$folder/cache" && quietly "${apt[@]}" download "${static_libraries[@]/%/:$name}") || exit
        for package in "$folder"/cache/*.deb; do dpkg-deb --extract "$package" "$folder"; done
        echo "${static_libraries[*]}" >"$folder/.complete"
    fi
    echo "$folder"
}

# old_sysroot PROCESSOR. Prints the root of an old C library.
old_sysroot() {
    local folder
    folder=$(from_conda "sysroot_linux-${conda_name[$1]}" "$old_libc") || exit
    echo "$folder/$1-conda-linux-gnu/sysroot"
}

# build_portable PROCESSOR. Leaves build/PROCESSOR/lutra, which needs only the C library.
build_portable() {
    local libraries sysroot
    [[ ${debian_name[$1]:-} ]] || die "the processor must be x86_64 or aarch64, not '$1'"
    build_lutra
    [[ $1 == "$(uname -m)" ]] || install "gcc-${1/_/-}-linux-gnu" "libc6-dev-${debian_name[$1]}-cross"
    libraries=$(debian_libraries "$1")
    sysroot=$(old_sysroot "$1")
    local flags=("--sysroot=$sysroot" "-B$sysroot/usr/lib64" -nostdinc -isystem "$("$1-linux-gnu-gcc" -print-file-name=include)"
        -isystem "$sysroot/usr/include" -isystem "$libraries/usr/include/$1-linux-gnu")
    compile "$build/$1" -DCMAKE_SYSTEM_NAME=Linux -DCMAKE_SYSTEM_PROCESSOR="$1" \
        -DCMAKE_C_COMPILER="$1-linux-gnu-gcc" -DCMAKE_LIBRARY_ARCHITECTURE="$1-linux-gnu" \
        -DCMAKE_C_FLAGS="${flags[*]}" \
        -DCMAKE_EXE_LINKER_FLAGS="-L$sysroot/usr/lib64 -L$sysroot/lib64" \
        -DCMAKE_FIND_ROOT_PATH="$libraries" -DCMAKE_FIND_ROOT_PATH_MODE_PROGRAM=NEVER \
        -DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY -DCMAKE_FIND_ROOT_PATH_MODE_INCLUDE=ONLY \
        -DLUTRA_ISAL=OFF -DLUTRA_OLD_LIBC="$old_libc" -DLUTRA_HOST_PROGRAM="$build/lutra" \
        -DLUTRA_LICENCES="$libraries/usr/share/doc" \
        -DCPACK_DEBIAN_PACKAGE_ARCHITECTURE="${debian_name[$1]}"
}

# package [PROCESSORS]. Prints the path of each package.
package() {
    local processor file
    install "${package_packages[@]}"
    (($# > 0)) || set -- x86_64 aarch64
    for processor; do
        build_portable "$processor"
        (cd "$build/$processor" && umask 022 && quietly cpack)
        for file in "$build/$processor"/lutra*.{deb,tar.gz}; do
            mv "$file" "$build"
            echo "$build/${file##*/}"
        done
    done
}

# emulate NAME SYSROOT BINARY. Prints the path of a script that starts an aarch64 build on that C library.
emulate() {
    local script=$build/aarch64/$1/lutra
    mkdir -p "${script%/*}"
    printf '#!/bin/sh\nexec qemu-aarch64 -L %q %q "$@"\n' "$2" "$3" >"$script"
    chmod +x "$script"
    echo "$script"
}

# The archive runs the conversions on the old C library. busted's own modules need Debian's.
# Specs with the tag native need what QEMU or that cross library lacks: vfork, and the modules of iconv.
check_cross() {
    local on_old on_new unpacked=$build/aarch64/unpacked
    install qemu-user zstd zip
    package aarch64 >/dev/null
    rm -rf "$unpacked"
    mkdir "$unpacked"
    tar -x -f "$build"/lutra-*-aarch64.tar.gz -C "$unpacked" --strip-components 1
    on_old=$(emulate old "$(old_sysroot aarch64)" "$unpacked/bin/lutra")
    on_new=$(emulate new /usr/aarch64-linux-gnu "$build/aarch64/lutra")
    spec/checks/same-bytes.sh "$build/lutra" "$on_old"
    BUSTED_CPATH="$(debian_libraries aarch64)/usr/lib/aarch64-linux-gnu/lua/5.4/?.so" LUTRA_EMULATED=$on_new \
        specs "$on_new" spec/table spec/read spec/write --exclude-tags=native
}

# Clang, shared libraries under other names, zlib, and Lua's modules loaded at run time. conda-forge has no
# libiberty, so that is the system's.
check_conda() {
    local prefix
    build_lutra
    install clang lua-cjson lua-filesystem zip
    prefix=$(from_conda libarchive 3 lua=5.4 zstd libsqlite libedit libutf8proc zlib xxhash liblzma-devel)
    compile "$build/conda" -DCMAKE_C_COMPILER=clang -DCMAKE_PREFIX_PATH="$prefix" -DLUTRA_WERROR=ON \
        -DLUTRA_STATIC=OFF -DLUTRA_ISAL=OFF -Dlua5.4_library="$prefix/lib/liblua.so"
    local library linked
    linked=$(ldd "$build/conda/lutra")
    for library in lua zstd sqlite3 edit z lzma archive; do
        grep -q "lib$library\.so.* => $prefix/" <<<"$linked" || die "lib$library is not conda-forge's"
    done
    spec/checks/same-bytes.sh "$build/lutra" "$build/conda/lutra"
    BUSTED_PATH='/usr/share/lua/5.4/?.lua;/usr/share/lua/5.4/?/init.lua' \
        specs "$build/conda/lutra" spec/read spec/robustness/saved_forms_spec.lua
}
