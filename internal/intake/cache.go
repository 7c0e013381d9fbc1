package intake

import (
	"io"
	"slices"
	"sync"

	"github.com/btfull/btfull/internal/blob"
)

const (
	pageSize = 8 << 10
	// maxPages holds the stack tops of several thousand threads.
	maxPages = 8 << 10
	// directRead is the size from which a read is a whole table that its caller keeps.
	directRead = 64 << 10
	// slowReadPages is read on a miss where 64 KiB costs what 4 KiB does.
	slowReadPages = 8
	// blockPages cost about as much as two small slow reads. A block is read whole
	// at its second miss, or at its first when the block before it was.
	blockPages = 64
	// mergeGapPages is the widest gap that is cheaper to read than to skip.
	mergeGapPages = 16
)

// batchReader is a slow reader that gains from reading many ranges at once.
type batchReader interface {
	ReadRanges(ranges []blob.Range) ([][]byte, error)
}

// Pages is the memory of one cache, for any number of readers to share. The zero value is ready.
type Pages struct {
	mu      sync.Mutex
	readers int64
	pages   map[int64][]byte
	queue   []int64 // page numbers, oldest first
	// misses counts slow reads by block, since the cache last dropped a page of it.
	misses map[int64]int
}

type cache struct {
	*Pages
	source blob.Reader
	size   int64
	// base sets this reader's page numbers apart from the others'.
	base int64
}

// NewCache puts a page cache before a reader whose small reads are slow. If
// the reader has a ReadRanges method, prefetch hints are merged and sent to it.
func NewCache(r blob.Reader) blob.Reader { return new(Pages).Cache(r) }

// Cache is [NewCache] within the memory that p's readers share.
func (p *Pages) Cache(r blob.Reader) blob.Reader {
	const pageNumberBits = 40
	size := r.Size()
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.readers == 0 {
		p.pages, p.misses = map[int64][]byte{}, map[int64]int{}
	}
	p.readers++
	return &cache{p, r, size, p.readers << pageNumberBits}
}

func (c *cache) Size() int64 { return c.size }

func (c *cache) ReadAt(p []byte, off int64) (int, error) {
	if len(p) >= directRead && !c.holds(off, int64(len(p))) {
		return c.source.ReadAt(p, off)
	}
	done := 0
	for done < len(p) {
		if off < 0 || off >= c.size {
			return done, io.EOF
		}
		page, err := c.page(off / pageSize)
		if err != nil {
			return done, err
		}
		n := copy(p[done:], page[off%pageSize:])
		done += n
		off += int64(n)
	}
	return done, nil
}

func (c *cache) cached(number int64) []byte {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.pages[c.base+number]
}

func (c *cache) holds(off, n int64) bool {
	for number := off / pageSize; number*pageSize < off+n; number++ {
		if c.cached(number) == nil {
			return false
		}
	}
	return true
}

func (c *cache) page(number int64) ([]byte, error) {
	if page := c.cached(number); page != nil {
		return page, nil
	}
	group := int64(1)
	if _, slow := c.source.(batchReader); slow {
		group = c.slowGroup((c.base + number) / blockPages)
	}
	first := number - number%group
	data, err := blob.ReadUpTo(c.source, first*pageSize, group*pageSize)
	if err != nil {
		return nil, err
	}
	c.keep(first, data)
	data = data[(number-first)*pageSize:]
	return data[:min(len(data), pageSize)], nil
}

// slowGroup returns how many pages to read for a miss in a block.
func (c *cache) slowGroup(block int64) int64 {
	const whole = 2
	c.mu.Lock()
	defer c.mu.Unlock()
	c.misses[block]++
	if c.misses[block] < whole && c.misses[block-1] < whole && c.size > blockPages*pageSize/2 {
		return slowReadPages
	}
	c.misses[block] = whole
	return blockPages
}

func (c *cache) keep(number int64, data []byte) {
	c.mu.Lock()
	defer c.mu.Unlock()
	number += c.base
	for page := range slices.Chunk(data, pageSize) {
		if c.pages[number] == nil {
			if len(c.queue) == maxPages {
				delete(c.pages, c.queue[0])
				delete(c.misses, c.queue[0]/blockPages)
				c.queue = c.queue[1:]
			}
			c.pages[number], c.queue = page, append(c.queue, number)
		}
		number++
	}
}

func (c *cache) Prefetch(ranges []blob.Range) {
	batch, ok := c.source.(batchReader)
	if !ok {
		blob.Prefetch(c.source, ranges...)
		return
	}
	runs := c.missingRuns(ranges)
	if len(runs) == 0 {
		return
	}
	parts, _ := batch.ReadRanges(runs)
	for i, data := range parts {
		if int64(len(data)) == runs[i].Len {
			c.keep(runs[i].Off/pageSize, data)
		}
	}
}

// missingRuns returns the pages of ranges that are not cached, merged where
// they lie near each other, and no more of them than the cache can keep.
func (c *cache) missingRuns(ranges []blob.Range) []blob.Range {
	var wanted []uint64 // The engine has a sort for this type already.
	for _, r := range ranges {
		for n := max(r.Off, 0) / pageSize; n*pageSize < min(r.End(), c.size) && len(wanted) < maxPages; n++ {
			if c.cached(n) == nil {
				wanted = append(wanted, uint64(n))
			}
		}
	}
	slices.Sort(wanted)
	var runs []blob.Range
	budget := int64(maxPages / 2 * pageSize)
	for _, n := range wanted {
		start, end := int64(n)*pageSize, min(int64(n+1)*pageSize, c.size)
		if len(runs) == 0 || start-runs[len(runs)-1].End() > mergeGapPages*pageSize {
			runs = append(runs, blob.Range{Off: start})
		}
		last := &runs[len(runs)-1]
		budget -= end - last.End()
		last.Len = end - last.Off
		if budget <= 0 {
			break
		}
	}
	return runs
}
