package trace

// formats lists the parsers. Where two could start at one line, the earlier is tried first.
func formats() []format {
	return []format{
		{"gdb", ReturnAddresses, startsGDB, parseGDB},
	}
}
