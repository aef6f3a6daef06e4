// Package home keeps the small files under $BUREAU_HOME that several
// processes share: throttles, pauses, logins. None holds a ticket's place.
package home

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// lockPatience is far longer than any change takes, so only a stuck process outlasts it.
const lockPatience = 2 * time.Minute

// File is the path of a private JSON file that holds a T.
type File[T any] string

// Read gives the stored value, or the zero value if there is no file.
func (f File[T]) Read() (value T, err error) {
	data, err := os.ReadFile(string(f))
	if errors.Is(err, fs.ErrNotExist) {
		return value, nil
	}
	if err == nil {
		err = json.Unmarshal(data, &value)
	}
	if err != nil {
		return value, fmt.Errorf("read %s: %w; delete the file to start it afresh", f, err)
	}
	return value, nil
}

// Update changes the value under a lock and replaces the file atomically.
// Nothing is written if change fails or changes nothing.
func (f File[T]) Update(change func(*T) error) error {
	dir := filepath.Dir(string(f))
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return err
	}
	lock := flock.New(string(f) + ".lock")
	ctx, cancel := context.WithTimeout(context.Background(), lockPatience)
	defer cancel()
	if locked, err := lock.TryLockContext(ctx, 5*time.Millisecond); !locked {
		return fmt.Errorf("lock %s: %w; if another bureau process is stuck, end it", f, err)
	}
	defer func() { _ = lock.Close() }()

	value, err := f.Read()
	if err != nil {
		return err
	}
	before, _ := json.Marshal(value)
	if err := change(&value); err != nil {
		return err
	}
	after, err := json.Marshal(value)
	if err != nil || bytes.Equal(before, after) {
		return err
	}
	// Without a directory, renameio tries out the system's with two more files at every write.
	return renameio.WriteFile(string(f), after, 0o600, renameio.WithTempDir(dir))
}
