package workspace

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"strings"
)

// This file reads and writes single objects of the clone, through two batch processes.

func newObjectReader() *batch {
	return &batch{args: []string{"cat-file", "--batch-command=%(objecttype) %(objectsize) %(objectname)", "-z"}}
}

func newCommitWriter() *batch {
	return &batch{args: []string{"hash-object", "-w", "-t", "commit", "--no-filters", "--stdin-paths"}}
}

// object is git's description of an object. It is zero for one that the clone lacks.
type object struct {
	kind string // blob, tree, commit or tag
	size int
	id   string
}

// lookUp describes the object that id names, followed by a suffix such as
// "^{tree}" or ":path".
func (c *Clone) lookUp(ctx context.Context, id, suffix string) (found object, err error) {
	if !isID(id) || strings.Contains(suffix, "\x00") {
		return object{}, nil
	}
	err = c.objectReader.request(ctx, c, "info "+id+suffix+"\x00", func(answer *bufio.Reader) error {
		line, err := answer.ReadString('\n')
		if err != nil {
			return err
		}
		if !strings.HasPrefix(line, id) {
			found = parseObject(line)
			return nil
		}
		// Git repeats a name that it cannot find, with any line breaks that it has.
		for range strings.Count(suffix, "\n") {
			if _, err := answer.ReadString('\n'); err != nil {
				return err
			}
		}
		return nil
	})
	return found, err
}

func parseObject(line string) (o object) {
	if _, err := fmt.Sscan(line, &o.kind, &o.size, &o.id); err != nil {
		return object{}
	}
	return o
}

// contents reads the object with this id, which must exist.
func (c *Clone) contents(ctx context.Context, id string) ([]byte, error) {
	return c.firstBytesOf(ctx, id, math.MaxInt)
}

func (c *Clone) firstBytesOf(ctx context.Context, id string, limit int) (data []byte, err error) {
	if err := checkIDs(id); err != nil {
		return nil, err
	}
	err = c.objectReader.request(ctx, c, "contents "+id+"\x00", func(answer *bufio.Reader) error {
		line, err := answer.ReadString('\n')
		if err != nil {
			return err
		}
		found := parseObject(line)
		if found.id != id {
			return fmt.Errorf("the clone has no object %s", id)
		}
		data = make([]byte, min(found.size, limit))
		if _, err := io.ReadFull(answer, data); err != nil {
			return err
		}
		_, err = answer.Discard(found.size - len(data) + len("\n"))
		return err
	})
	return data, err
}

// writeCommit stores a commit, given as git shows it, and gives its id.
func (c *Clone) writeCommit(ctx context.Context, commit string) (id string, err error) {
	if err := c.writable(); err != nil {
		return "", err
	}
	name := "commit-" + nonce()
	defer func() { _ = os.Remove(c.path("locks", name)) }() // after a kill, the daily upkeep does
	if err := os.WriteFile(c.path("locks", name), []byte(commit), 0o600); err != nil {
		return "", diskError(err)
	}
	// A relative path, since the home's own may hold a line break.
	err = c.commitWriter.request(ctx, c, filepath.Join("..", "locks", name)+"\n", func(answer *bufio.Reader) error {
		line, err := answer.ReadString('\n')
		if err != nil {
			return err
		}
		id = strings.TrimSpace(line)
		return checkIDs(id)
	})
	return id, err
}
