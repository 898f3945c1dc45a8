package engine

// ListedCount returns how many targets the check's lists and sources give, whichever process polls them.
func (c *Check) ListedCount() (n int) {
	for _, s := range c.Sources {
		n += len(s.Targets)
	}
	return n
}

// ListsName reports whether the check has a target of this name, whichever process polls it.
func (c *Check) ListsName(name string) bool {
	names := c.names()
	for listed := range c.listed() {
		if names.Of(listed.Address) == name {
			return true
		}
	}
	return false
}
