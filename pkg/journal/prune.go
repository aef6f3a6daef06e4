package journal

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"time"
)

const (
	keepFor      = 90 * 24 * time.Hour
	keepBytes    = 500 << 20
	maxJobOutput = 5 << 20
)

// Prune removes the transcripts that are too old or too many, and trims the
// scheduled job's output. It works once a day, and otherwise costs one stat.
func (j *Journal) Prune() error {
	stamp := filepath.Join(j.dir, ".pruned")
	if info, err := os.Stat(stamp); err == nil && time.Since(info.ModTime()).Abs() < 24*time.Hour {
		return nil
	}
	folders, err := os.ReadDir(j.dir)
	if err != nil {
		return unlessMissing(err)
	}
	errs := []error{j.prepare(), os.WriteFile(stamp, []byte("\n"), 0o644), j.trimJobOutput()}

	type file struct {
		path string
		fs.FileInfo
	}
	var files []file
	for _, folder := range folders {
		if !folder.IsDir() {
			continue
		}
		paths, err := transcripts(filepath.Join(j.dir, folder.Name()))
		errs = append(errs, err)
		for _, path := range paths {
			if info, err := os.Stat(path); err == nil {
				files = append(files, file{path, info})
			}
		}
	}
	slices.SortFunc(files, func(a, b file) int { return b.ModTime().Compare(a.ModTime()) })
	var total int64
	for _, f := range files {
		if total += f.Size(); total > keepBytes || time.Since(f.ModTime()) > keepFor {
			errs = append(errs, unlessMissing(os.Remove(f.path)))
			_ = os.Remove(filepath.Dir(f.path)) // succeeds once it is empty
		}
	}
	return errors.Join(errs...)
}

// trimJobOutput copies and truncates, because a service holds the file open for months.
func (j *Journal) trimJobOutput() error {
	path := filepath.Join(j.dir, "schedule.log")
	size := sizeOf(path)
	if size <= maxJobOutput {
		return nil
	}
	old, err := os.Create(path + older)
	if err != nil {
		return err
	}
	_, err = copyRange(old, path, size-maxJobOutput, size)
	return errors.Join(err, old.Close(), os.Truncate(path, 0))
}
