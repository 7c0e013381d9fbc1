package report

// Register is one register of a frame.
type Register struct {
	Name  string `json:"name"`
	Value Addr   `json:"value"`
	// Symbol names what the value points to, such as "main+4".
	Symbol string `json:"symbol,omitempty"`
}

// MemoryRowSize is the number of bytes in a row of a hex view.
const MemoryRowSize = 16

// MemoryRow is a row of a hex view.
type MemoryRow struct {
	Address Addr   `json:"address"`
	Bytes   []byte `json:"bytes,omitempty"`
	// Missing says why there are no bytes.
	Missing string `json:"missing,omitempty"`
}
