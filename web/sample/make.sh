#!/bin/sh
# Builds orders.cc, lets it crash, and compresses the program, its core and its source.
# Needs g++, zstd and a kernel core pattern of "core".
set -eu
here=$(cd "$(dirname "$0")" && pwd)
# A core records where its program was, so the place has a neutral name.
place=/tmp/shop
mkdir "$place"
trap 'rm -r "$place"' EXIT
cd "$place"
cp "$here/orders.cc" .

# Static, so that two files give whole stacks; not optimised, so that every variable has a value.
g++ -std=c++17 -g -O0 -static -pthread -Wl,--gc-sections,--build-id \
	-ffile-prefix-map="$place"=/src/shop -o orders orders.cc
(ulimit -c unlimited && ulimit -s 128 && exec env -i ./orders) || true

zstd -19 -qf orders -o "$here/orders.zst"
zstd -19 -qf core* -o "$here/orders.core.zst"
zstd -19 -qf orders.cc -o "$here/orders.cc.zst"
chmod 644 "$here"/*.zst
echo "Now run make-dumps.sh: its minidump belongs to this build."
