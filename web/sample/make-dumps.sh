#!/bin/sh
# Makes the minidump and the tombstone of orders.cc's crash. Run it after make.sh, whose program it uses.
# Needs lldb, g++ for AArch64, qemu-user, gdb-multiarch and zstd.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
# A dump records where its program was, so the place has a neutral name.
place=/tmp/shop
mkdir "$place"
trap 'rm -r "$place"' EXIT
cd "$place"

zstd -qd "$here/orders.zst" -o orders
chmod +x orders
# lldb does not always count another thread's fault as a crash, so the command is given for both cases.
save='process save-core --plugin-name=minidump --style=stack orders.dmp'
lldb -b -o 'settings set target.inherit-env false' -o run -o "$save" -k "$save" -k quit ./orders >/dev/null

# No phone takes part: gdb walks the core of a crash under qemu-user, and tombstone.py writes that in debuggerd's form.
root=/usr/aarch64-linux-gnu
cp "$here/orders.cc" .
aarch64-linux-gnu-g++ -std=c++17 -g1 -O0 -no-pie -pthread -Wl,--build-id -ffile-prefix-map="$place"=/src/shop -o orders orders.cc
(ulimit -c 65536 && ulimit -s 128 && exec env -i "$(command -v qemu-aarch64)" -L "$root" ./orders) || true
gdb-multiarch -batch -iex "set sysroot $root" -x "$here/tombstone.py" orders qemu_orders_*.core >/dev/null

zstd -19 -qf orders.dmp -o "$here/minidump.dmp.zst"
zstd -19 -qf tombstone.txt -o "$here/tombstone.txt.zst"
zstd -19 -qf orders -o "$here/arm64-orders.zst"
chmod 644 "$here"/*.zst
