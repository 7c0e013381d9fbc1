"""Run by gdb on an AArch64 core of a null pointer: writes its threads to tombstone.txt as debuggerd would."""

import os
import re
import subprocess

import gdb

REGISTERS = {f"x{n}": f"x{n}" for n in range(30)} | {"lr": "x30", "sp": "sp", "pc": "pc"}
CALL_SIZE = 4


def module_at(pc):
    """Returns a module's path as on a phone, its load bias and its build id."""
    library = gdb.solib_name(pc)
    file = library or "orders"
    headers = subprocess.check_output(["readelf", "-nSW", file], text=True)
    build_id = re.search(r"Build ID: (\w+)", headers)[1]
    if not library:
        return "/data/local/tmp/orders", 0, build_id
    loaded = re.search(r"(0x\w+) - \w+ is \.text in " + re.escape(file), gdb.execute("info files", to_string=True))[1]
    linked = re.search(r"\.text +PROGBITS +(\w+)", headers)[1]
    return "/system/lib64/" + os.path.basename(file), int(loaded, 16) - int(linked, 16), build_id


def registers(frame):
    cells = [f"{name:3} {int(frame.read_register(own)) % 2**64:016x}" for name, own in REGISTERS.items()]
    return ["    " + "  ".join(cells[n : n + 4]) for n in range(0, len(cells), 4)]


def backtrace(frame):
    lines = []
    while frame:
        if frame.type() == gdb.NORMAL_FRAME:
            pc = frame.pc() - (CALL_SIZE if lines else 0)
            path, bias, build_id = module_at(pc)
            # An app ships stripped, so only the system's libraries name their functions.
            symbol = re.match(r"(.+?)(?: \+ (\d+))? in section", gdb.execute(f"info symbol {pc}", to_string=True))
            function = f" ({symbol[1]}+{symbol[2] or 0})" if symbol and bias else ""
            lines.append(f"      #{len(lines):02} pc {pc - bias:016x}  {path}{function} (BuildId: {build_id})")
        frame = frame.older()
    return ["", f"{len(lines)} total frames", "backtrace:", *lines, ""]


threads = sorted(gdb.selected_inferior().threads(), key=lambda thread: thread.num)
pid = min(thread.ptid[1] for thread in threads)
out = ["*** " * 15 + "***", "Build fingerprint: 'btfull sample, written from a crash under qemu-user'", "ABI: 'arm64'"]
for thread in threads:
    thread.switch()
    if thread.num > 1:
        out.append("--- " * 15 + "---")
    out += ["Cmdline: orders", f"pid: {pid}, tid: {thread.ptid[1]}, name: orders  >>> orders <<<"]
    if thread.num == 1:
        # qemu's cores lack the fault's address, so it is taken from the load that failed.
        load = gdb.selected_frame().architecture().disassemble(gdb.selected_frame().pc())[0]["asm"]
        base, offset = re.search(r"\[(x\d+), #(\d+)\]", load).groups()
        address = int(gdb.selected_frame().read_register(base)) + int(offset)
        out += [f"signal 11 (SIGSEGV), code 1 (SEGV_MAPERR), fault addr 0x{address:016x}", "Cause: null pointer dereference"]
    out += registers(gdb.newest_frame()) + backtrace(gdb.newest_frame())
with open("tombstone.txt", "w") as file:
    file.write("\n".join(out))
