package report

// Source is the lines around a frame, from a file that the user gave. It is no
// part of a Report, so it never leaves in a link or a saved file.
type Source struct {
	// File is the name of the user's file.
	File string
	// First is the number of the first of Lines.
	First int
	Lines []string
	// Verified says that the file has the checksum that the compiler recorded.
	Verified bool
	// Problem says why there are no lines.
	Problem string
}
