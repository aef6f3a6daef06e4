package journal

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// ErrNoTranscript means that no run of the ticket is on record here.
var ErrNoTranscript = errors.New("no transcript")

// Show prints a ticket's transcripts, oldest first. With follow it goes on,
// into new runs too, until ctx ends.
func (j *Journal) Show(ctx context.Context, key string, w io.Writer, follow bool) error {
	shown := map[string]int64{}
	for {
		paths, err := transcripts(j.folder(key))
		if err != nil {
			return err
		}
		if len(paths) == 0 && !follow {
			return fmt.Errorf("%w of %s in %s: it has not run from this checkout lately; see its comments in Linear", ErrNoTranscript, oneLine(key), j.dir)
		}
		for _, path := range paths {
			n, err := copyRange(w, path, shown[path], sizeOf(path))
			if err != nil {
				return err
			}
			shown[path] += n
		}
		if !follow {
			return nil
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(200 * time.Millisecond):
		}
	}
}

// Tail gives the last maxBytes of a ticket's transcripts.
func (j *Journal) Tail(key string, maxBytes int) (string, error) {
	paths, err := transcripts(j.folder(key))
	tail := ""
	for _, path := range slices.Backward(paths) {
		var part strings.Builder
		size := sizeOf(path)
		if _, err := copyRange(&part, path, max(0, size-int64(maxBytes-len(tail))), size); err != nil {
			return "", err
		}
		tail = part.String() + tail
	}
	return strings.ToValidUTF8(tail, ""), err
}

// transcripts lists those in a ticket's folder, oldest first.
func transcripts(dir string) (paths []string, err error) {
	entries, err := os.ReadDir(dir)
	for _, entry := range entries {
		if ours, _ := filepath.Match(namePattern, entry.Name()); ours && entry.Type().IsRegular() {
			paths = append(paths, filepath.Join(dir, entry.Name()))
		}
	}
	return paths, unlessMissing(err)
}

func copyRange(w io.Writer, path string, from, to int64) (int64, error) {
	if from >= to {
		return 0, nil
	}
	file, err := os.Open(path)
	if err != nil {
		return 0, unlessMissing(err)
	}
	defer file.Close()
	return io.Copy(w, io.NewSectionReader(file, from, to-from))
}

// unlessMissing forgives a file that was pruned or never written.
func unlessMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}
