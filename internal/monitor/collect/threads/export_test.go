package threads

import "fmt"

// OwnerAfterLeaving looks for the owner of a waiter's lock, as if that owner had just left the table.
func (c *Collector) OwnerAfterLeaving(owner, waiter int) (tid int, whyNone string) {
	c.mu.Lock()
	defer c.mu.Unlock()
	locations := c.table.locations()
	c.table.byTID[owner].location.Address = 0
	return c.table.owner(c.table.byTID[waiter].wait(), locations)
}

func (c *Collector) KeepsOnlyTheLiving() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if living := c.table.files.Count(); len(c.table.byTID) != living || c.names.Count() != living || len(c.offCPU.ended) > 0 {
		return fmt.Errorf("%d threads live, and %d and %d are kept", living, len(c.table.byTID), c.names.Count())
	}
	return nil
}
