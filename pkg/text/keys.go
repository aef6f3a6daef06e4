package text

import "slices"

// Keys lists the known secrets that are too long to turn up by chance, as a
// test database's password would.
func Keys() []string {
	known.RLock()
	defer known.RUnlock()
	return slices.DeleteFunc(slices.Clone(known.values), func(value string) bool { return len(value) < 20 })
}
