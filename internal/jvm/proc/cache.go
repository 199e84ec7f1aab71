package proc

const (
	cacheLineBytes = 1024
	cacheLines     = 64
)

// Cache serves a burst of small, nearby reads with few system calls. It never notices that the target has
// changed, so its user calls Forget between bursts. It is not safe for concurrent use.
type Cache struct {
	Memory
	starts [cacheLines]uint64 // plus one, so that zero is an empty line
	lines  [cacheLines][cacheLineBytes]byte
}

// Forget empties the cache.
func (c *Cache) Forget() { clear(c.starts[:]) }

// Read implements Memory.
func (c *Cache) Read(address uint64, into []byte) error {
	if len(into) > 2*cacheLineBytes {
		return c.Memory.Read(address, into)
	}
	for len(into) > 0 {
		start := address &^ (cacheLineBytes - 1)
		i := start / cacheLineBytes % cacheLines
		if c.starts[i] != start+1 {
			c.starts[i] = 0
			if err := c.Memory.Read(start, c.lines[i][:]); err != nil {
				return err
			}
			c.starts[i] = start + 1
		}
		n := copy(into, c.lines[i][address-start:])
		into, address = into[n:], address+uint64(n)
	}
	return nil
}

// Witness is a word of the target's memory that changes when the thing it belongs to is freed or replaced.
type Witness struct {
	Address uint64
	Value   uint64
	Size    int // in bytes, at most 8
}
