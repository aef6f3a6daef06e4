package ticket

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"bureau/pkg/text"
)

// Copied is the outcome of a record that only shows the spec to people.
const Copied Outcome = "spec-copy"

// SpecDigest is the detail of the last record of such a copy.
type SpecDigest struct {
	Digest string `mark:"digest"`
}

func (SpecDigest) isDetail() {}

var _ = storedAs[SpecDigest]("spec-copy")

// A copy takes as many records as it needs, up to a limit.
const copyPartBytes, maxCopyParts = MaxSummary - 1000, 25

// SpecCopy gives the records that show the spec's Markdown files, which are under dir.
// There are none if the newest copy differs only in which tasks are ticked.
func (h *History) SpecCopy(dir string, files map[string][]byte) (copies []Record) {
	whole := specDocument(dir, files)
	version := SpecDigest{digest(strings.NewReplacer("[x]", "[ ]", "[X]", "[ ]").Replace(whole))}
	last := h.Round.Last(Is(Copied))
	if whole == "" || last.As[SpecDigest]() == version {
		return nil
	}
	title := "The spec"
	if h.Round.Last(func(r Record) bool { return r.As[SpecDigest]().Digest != "" }).Exists() {
		title = "The spec, as it now stands"
	}
	parts := splitAtLines(whole, copyPartBytes)
	for i, part := range parts[:min(len(parts), maxCopyParts)] {
		copies = append(copies, Record{Outcome: Copied, Title: title, Summary: part})
		if len(parts) > 1 {
			copies[i].Title += fmt.Sprintf(" (part %d of %d)", i+1, len(parts))
		}
	}
	end := &copies[len(copies)-1]
	end.Detail = version
	if len(parts) > maxCopyParts {
		end.Title += ". The rest is too long to show"
	}
	return copies
}

// CopiedSpec is the text of the newest whole copy.
func (h *History) CopiedSpec() (whole string) {
	var parts []string
	for _, r := range h.Round {
		if r.Outcome != Copied {
			parts = nil // the records of one copy stand together, so these were of one that a kill cut off
			continue
		}
		parts = append(parts, r.Summary)
		if r.As[SpecDigest]().Digest != "" {
			whole, parts = strings.Join(parts, "\n"), nil
		}
	}
	return whole
}

// specDocument joins the files, with the three that every spec has first.
func specDocument(dir string, files map[string][]byte) string {
	rank := func(file string) int {
		return -slices.Index([]string{dir + "/tasks.md", dir + "/plan.md", dir + "/spec.md"}, file)
	}
	inReadingOrder := func(a, b string) int { return cmp.Or(cmp.Compare(rank(a), rank(b)), cmp.Compare(a, b)) }
	var whole strings.Builder
	for _, file := range slices.SortedFunc(maps.Keys(files), inReadingOrder) {
		if path.Ext(file) == ".md" {
			content := strings.TrimPrefix(strings.ToValidUTF8(string(files[file]), "\uFFFD"), "\uFEFF")
			fmt.Fprintf(&whole, "**%s**\n\n%s\n\n", strings.TrimPrefix(file, dir+"/"), strings.TrimSpace(content))
		}
	}
	return text.Redact(whole.String()) // before any cut, which could leave half a secret unrecognised
}

// splitAtLines cuts s into parts of at most limit bytes, inside a line only if that alone is longer.
func splitAtLines(s string, limit int) (parts []string) {
	for len(s) > limit {
		end := strings.LastIndex(s[:limit], "\n") + 1
		if end == 0 {
			end = len(strings.ToValidUTF8(s[:limit], ""))
		}
		parts, s = append(parts, s[:end]), s[end:]
	}
	return append(parts, s)
}
