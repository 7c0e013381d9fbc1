package breakpad

import "bytes"

// words takes a line apart. A word that is missing or no number counts as 0.
type words struct{ text []byte }

func (w *words) next() []byte {
	end := 0
	for end < len(w.text) && w.text[end] > ' ' {
		end++
	}
	word := w.text[:end]
	for end < len(w.text) && w.text[end] <= ' ' {
		end++
	}
	w.text = w.text[end:]
	return word
}

func (w *words) done() bool { return len(w.text) == 0 }

// skip passes over the next word if it is the one given.
func (w *words) skip(word string) bool {
	ahead := *w
	if string(ahead.next()) != word {
		return false
	}
	*w = ahead
	return true
}

func (w *words) rest() string { return string(bytes.TrimSpace(w.text)) }

func (w *words) hex() uint64 { return w.number(16) }

func (w *words) decimal() uint64 { return w.number(10) }

func (w *words) number(base uint64) (n uint64) {
	for _, c := range w.next() {
		digit := uint64(c - '0')
		if c > '9' {
			digit = uint64(c|0x20-'a') + 10
		}
		if digit >= base {
			return 0
		}
		n = n*base + digit
	}
	return n
}
