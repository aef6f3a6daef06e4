package journal

import (
	"fmt"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"
)

// PastRun is a run that has a transcript.
type PastRun struct {
	Name    string // of its file
	Stage   string
	Started time.Time
	Bytes   int64
}

// PastRuns lists a ticket's runs, oldest first.
func (j *Journal) PastRuns(key string) (runs []PastRun, err error) {
	paths, err := transcripts(j.folder(key))
	for _, path := range paths {
		name := filepath.Base(path)
		stamp, stage, _ := strings.Cut(strings.TrimSuffix(name, ".log"), "-")
		started, _ := time.Parse(nameLayout, stamp)
		runs = append(runs, PastRun{name, stage, started, sizeOf(path)})
	}
	return runs, err
}

// ShowRun prints the transcript of one of PastRuns.
func (j *Journal) ShowRun(key, name string, w io.Writer) error {
	runs, err := j.PastRuns(key)
	if err != nil {
		return err
	}
	i := slices.IndexFunc(runs, func(run PastRun) bool { return run.Name == name })
	if i < 0 {
		return fmt.Errorf("%w of that run of %s: old ones are removed", ErrNoTranscript, oneLine(key))
	}
	_, err = copyRange(w, filepath.Join(j.folder(key), name), 0, runs[i].Bytes)
	return err
}
