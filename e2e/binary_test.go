package e2e

import (
	"bytes"
	"os"
	"testing"
)

// Executing a template calls methods by name, so the linker keeps every exported
// method in the program. That makes the binary a sixth larger, and serve with it.
func TestTheBinaryExecutesNoTemplate(t *testing.T) {
	program, err := os.ReadFile(binary)
	if err != nil {
		t.Fatal(err)
	}
	if bytes.Contains(program, []byte("text/template.(*state).evalField")) {
		t.Error("the binary executes a template; `go build -ldflags=-dumpdep ./cmd/bureau` shows what leads to it")
	}
}
