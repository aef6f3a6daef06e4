package ticket

import (
	"strings"
	"testing"
)

func TestSpecCopyIsWholeAndPostedOnlyWhenItChanges(t *testing.T) {
	long := strings.Repeat("A requirement.\n", 1500) + strings.Repeat("é", 9000)
	files := map[string][]byte{"s/spec.md": []byte(long), "s/tasks.md": []byte("- [ ] T001"), "s/api.md": []byte("GET"), "s/a.png": {0}}
	var h History
	var shown string
	for _, part := range h.SpecCopy("s", files) {
		stored, _ := ParseRecord(Comment{Body: part.Render()})
		shown += stored.Summary
		h.Add(stored)
	}
	if strings.Count(shown, "A requirement.") != 1500 || strings.Count(shown, "é") != 9000 || !strings.HasSuffix(shown, "GET") {
		t.Fatalf("the copy is not the whole spec, in order: %d bytes that end in %q", len(shown), shown[len(shown)-60:])
	}
	files["s/tasks.md"] = []byte("- [x] T001")
	if again := h.SpecCopy("s", files); len(again) != 0 {
		t.Errorf("a ticked task gives %d records", len(again))
	}
	files["s/api.md"] = []byte("POST")
	if again := h.SpecCopy("s", files); len(again) != len(h.Records) {
		t.Errorf("a change gives %d records, want %d", len(again), len(h.Records))
	}
}
