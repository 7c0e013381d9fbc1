package report

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
)

// WriteJSON prints the report as one line of JSON.
func (r *Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(r)
}

// ErrNotReport means that a text is not the JSON of a report.
var ErrNotReport = errors.New("not a saved btfull report")

// ReadJSON opens what WriteJSON wrote.
func ReadJSON(in io.Reader) (*Report, error) {
	r := new(Report)
	if err := json.NewDecoder(in).Decode(r); r.Format > Format {
		return nil, fmt.Errorf("a report of format %d, saved by a newer btfull: update this copy to open it", r.Format)
	} else if err != nil {
		return nil, fmt.Errorf("a saved report that is damaged or cut off: %w", err)
	}
	if r.Format < 1 || r.Threads == nil {
		return nil, ErrNotReport
	}
	return r, r.Check()
}

// Check refuses a report from outside that breaks what views rely on.
func (r *Report) Check() error {
	if len(r.Threads) == 0 {
		return errors.New("the report has no thread")
	}
	numbers := map[int]bool{}
	for _, t := range r.Threads {
		if numbers[t.Number] || t.Number < 0 {
			return fmt.Errorf("the report has a thread number that is negative or used twice: %d", t.Number)
		}
		numbers[t.Number] = true
	}
	return nil
}
