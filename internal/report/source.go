package report

// Source is the lines around a frame, from a file that the user gave or from
// the dump. It never leaves in a link or a saved file.
type Source struct {
	// File is the name of the user's file.
	File string
	// First is the number of the first of Lines.
	First int
	Lines []string
	// Verified says that the file has the checksum that the compiler recorded.
	Verified bool
	// InDump says that the lines come from the process's own memory, and not from a file.
	InDump bool
	// Problem says why there are no lines.
	Problem string
}
