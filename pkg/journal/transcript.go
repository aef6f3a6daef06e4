package journal

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"
	"unicode"

	"bureau/pkg/text"
	"bureau/pkg/ticket"
)

const (
	maxHead = 4 << 20   // written as it comes
	maxTail = 128 << 10 // held for Close, since the end says why a run failed
	maxLine = 32 << 10
	margin  = 4 << 10 // longer than any key

	// Names sort in the order of the runs. The pattern is strict, so that pruning spares the operator's own files.
	nameLayout  = "20060102T150405.000000Z"
	namePattern = "????????T??????.??????Z-*.log"
)

// Transcript is the readable account of one run. It is safe for concurrent
// use, and never fails: a log that cannot be written must not fail a stage.
type Transcript struct {
	mu      sync.Mutex
	file    *os.File // nil if it could not be made, and then writes go nowhere
	line    []byte   // unfinished, and held so that a secret split across writes is seen whole
	tail    []byte
	written int
	beyond  int // bytes that came after the head was full
}

// Transcript starts the transcript of a run. Close it when the run ends.
func (j *Journal) Transcript(key string, stage ticket.Stage) *Transcript {
	t, now, dir := &Transcript{}, time.Now().UTC(), j.folder(key)
	if j.prepare() == nil && os.MkdirAll(dir, 0o755) == nil {
		name := now.Format(nameLayout) + "-" + fileName(string(stage)) + ".log"
		t.file, _ = os.OpenFile(filepath.Join(dir, name), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
	}
	t.emit(clean(fmt.Sprintf("=== %s %s, %s ===\n", key, stage, now.Format(time.RFC3339))))
	return t
}

// Say adds an entry, such as the agent's words or a tool call.
func (t *Transcript) Say(kind, words string) {
	words = strings.ReplaceAll(text.Head(strings.TrimSpace(clean(words)), maxLine), "\n", "\n    ")
	t.mu.Lock()
	defer t.mu.Unlock()
	t.emit(fmt.Sprintf("%s %s: %s\n", time.Now().UTC().Format(time.TimeOnly), oneLine(kind), words))
}

// Write adds a command's output.
func (t *Transcript) Write(p []byte) (int, error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	for piece := range bytes.Lines(p) {
		t.line = append(t.line, piece[:min(len(piece), maxLine-len(t.line))]...)
		if piece[len(piece)-1] == '\n' {
			t.endLine()
		}
	}
	return len(p), nil
}

// Close writes what was held back.
func (t *Transcript) Close() {
	t.mu.Lock()
	defer t.mu.Unlock()
	if len(t.line) > 0 {
		t.endLine()
	}
	t.trimTail()
	if cut := t.beyond - len(t.tail); cut > 0 {
		_, _ = fmt.Fprintf(t.file, "[%d bytes cut]\n", cut)
	}
	_, _ = t.file.Write(bytes.ToValidUTF8(t.tail, nil))
	_ = t.file.Close()
}

func (t *Transcript) endLine() {
	line := strings.TrimSuffix(clean(string(t.line)), "\n")
	if len(t.line) == maxLine {
		// The cut may have left the start of a secret.
		line = strings.ToValidUTF8(line[:max(0, len(line)-margin)], "") + " [line cut]"
	}
	t.line = t.line[:0]
	t.emit(line + "\n")
}

func (t *Transcript) emit(s string) {
	if t.written < maxHead {
		t.written += len(s)
		if t.written >= maxHead {
			s += "[this transcript is full; its end follows when the run ends]\n"
		}
		_, _ = t.file.WriteString(s)
		return
	}
	t.beyond += len(s)
	t.tail = append(t.tail, s...)
	if len(t.tail) > 2*maxTail { // seldom and in place, so that a flood of output makes no garbage
		t.trimTail()
	}
}

func (t *Transcript) trimTail() { t.tail = slices.Delete(t.tail, 0, max(0, len(t.tail)-maxTail)) }

func (j *Journal) folder(key string) string {
	return filepath.Join(j.dir, fileName(strings.ToUpper(key)))
}

// fileName keeps a name from leaving its folder.
func fileName(s string) string {
	if s == "" {
		return "_"
	}
	return strings.Map(func(r rune) rune {
		if r == '-' || unicode.IsLetter(r) || unicode.IsDigit(r) {
			return r
		}
		return '_'
	}, s)
}
