# Prints gdb's frames for each address in $PCS, a line each, by moving the
# program counter of a process that has not run yet.
import os
import re

import gdb

gdb.execute("set backtrace past-main on")
gdb.execute("set backtrace past-entry on")
gdb.execute("starti", to_string=True)
# Where gdb loads a position-independent program, it moves the symbols too.
text = re.search(r"(0x\w+) - \w+ is \.text\n", gdb.execute("info files", to_string=True))
bias = int(text[1], 16) - int(os.environ["TEXT"])
for pc in open(os.environ["PCS"]).read().split():
    gdb.execute("set var $pc = %d" % (int(pc, 16) + bias), to_string=True)
    frame, frames = gdb.newest_frame(), []
    while True:
        place = frame.find_sal()
        name = frame.name() if frame.function() else ""
        if name or place.line:
            file = place.symtab.filename if place.line else ""
            frames.append("%s at %s:%d" % (name, file, place.line))
        if frame.type() != gdb.INLINE_FRAME:
            break
        frame = frame.older()
    print("frames\t" + pc + "\t" + " | ".join(frames))
