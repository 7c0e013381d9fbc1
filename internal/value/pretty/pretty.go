// Package pretty shows the values of library types in the libraries' own terms.
package pretty

import "github.com/btfull/btfull/internal/value"

// New returns the printers for every library that is understood.
func New() value.Pretty { return nil }
