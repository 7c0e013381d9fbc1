#!/bin/sh
# Crashes the programs and keeps what each tool prints. kernel*, systemd* and apple* are written by hand.
# Needs gcc, clang, lldb, gdb, elfutils, valgrind, go, rustc, node and a JDK.
out=$(cd "$(dirname "$0")" && pwd)
mkdir /tmp/shop || exit
trap 'rm -r /tmp/shop' EXIT
cp "$out"/programs/* /tmp/shop
cd /tmp/shop || exit

# keep NAME COMMAND... saves a command's output, less the folders of this machine.
keep() {
	name=$1
	shift
	(env -i PATH="$PATH" "$@" 2>&1 || true) 2>/dev/null |
		sed "s|/tmp/shop|/src|g; s|$HOME|/opt|g" >"$out/$name.txt"
}
ulimit -c 0

gcc -g -rdynamic shop.c -o shop
keep glibc ./shop dump
keep lldb lldb -b -o run -k 'bt all' -k kill -- ./shop null
keep valgrind valgrind -q ./shop freed
keep valgrind-null valgrind ./shop null
gdb -batch -ex run -ex 'gcore core' --args ./shop null >/dev/null 2>&1
keep eu-stack eu-stack -i -s -m -b --core core -e shop
keep eu-stack-plain eu-stack --core core -e shop

gcc -g -fsanitize=address shop.c -o shop
keep asan-gcc ./shop freed
keep lsan ./shop leak
clang -g -fsanitize=address shop.c -o shop
keep asan-null ./shop null
keep asan-bare ASAN_OPTIONS=symbolize=0 ./shop freed
clang -g -fsanitize=thread shop.c -o shop
keep tsan setarch -R ./shop race
clang -g -fsanitize=undefined shop.c -o shop
keep ubsan UBSAN_OPTIONS=print_stacktrace=1 ./shop overflow
keep ubsan-bare ./shop overflow

go build -trimpath -o shop shop.go
keep go-panic GOTRACEBACK=all ./shop panic
keep go-null GOTRACEBACK=system ./shop null

rustc --edition 2021 -g shop.rs -o shop
keep rust RUST_BACKTRACE=1 ./shop
keep rust-full RUST_BACKTRACE=full ./shop

keep node-throw node shop.js throw
keep node-abort node shop.js abort

javac Shop.java 2>/dev/null
java -XX:-CreateCoredumpOnCrash -XX:ErrorFile=hs_err Shop >/dev/null 2>&1
# The rest of the file describes the machine.
keep jvm sed '/^Host:/d; /^Registers:/,$d' hs_err
