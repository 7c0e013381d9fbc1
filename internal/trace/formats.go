package trace

// formats lists the parsers. Where two could start at one line, the earlier is tried first.
func formats() []format {
	return []format{
		{"Android tombstone", Adjusted, startsTombstone, parseTombstone},
		{"Android ANR", Adjusted, startsANR, parseANR},
		{"Go", Foreign, startsGo, parseGo},
		{"lldb", ReturnAddresses, startsLLDB, parseLLDB},
		{"sanitizers", Adjusted, startsSanitizer, parseSanitizer},
		{"Valgrind", Adjusted, startsValgrind, parseValgrind},
		{"systemd-coredump", ReturnAddresses, startsSystemd, parseSystemd},
		{"eu-stack", ReturnAddresses, startsEUStack, parseEUStack},
		{"Rust", AllReturnAddresses, startsRust, parseRust},
		{"Node.js", AllReturnAddresses, startsNode, parseNode},
		{"glibc", AllReturnAddresses, startsGlibc, parseGlibc},
		{"Linux kernel", Foreign, startsKernel, parseKernel},
		{"JVM", ReturnAddresses, startsJVM, parseJVM},
		{"Apple", Foreign, startsApple, parseApple},
		{"Apple", Foreign, startsIPS, parseIPS},
		{"ROCm", Adjusted, startsROCm, parseROCm},
		{"gdb", ReturnAddresses, startsGDB, parseGDB},
	}
}
