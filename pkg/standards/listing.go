package standards

import (
	"fmt"
	"path/filepath"
	"strings"
)

// listing names files that the agent reads when it needs them.
type listing []entry

type entry struct{ about, file string }

// maxListing is the most bytes of a listing that go into a request. The whole of it is in an index file.
const maxListing = 8_000

const (
	instructionsIndex = "instructions.txt"
	skillsIndex       = "skills.txt"
)

func (e entry) line(dir string) string {
	return fmt.Sprintf("- %s (%s)\n", e.about, filepath.Join(dir, exportedName(e.file)))
}

func (l listing) addIndex(files map[string][]byte, index string) {
	for _, e := range l {
		files[index] = append(files[index], e.line("")...)
	}
}

// inRules gives as many entries as fit, and then names the index. dir is what Export gave.
func (l listing) inRules(dir, index string) string {
	var b strings.Builder
	for i, e := range l {
		if b.Len()+len(e.line(dir)) > maxListing {
			fmt.Fprintf(&b, "- %d more are in %s, with paths that start from its folder. Search it before you begin.\n", len(l)-i, filepath.Join(dir, index))
			break
		}
		b.WriteString(e.line(dir))
	}
	return b.String()
}
