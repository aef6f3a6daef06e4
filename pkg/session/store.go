package session

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/google/renameio/v2"
	"github.com/google/uuid"

	"bureau/pkg/home"
)

// Options.Dir holds a file TICKET-ID.json for each mailbox, and this one.
const checkpointFile = "ledger"

const maxSeen = 1000

// checkpoint is how far the manager has got through Linear's events.
type checkpoint struct {
	Created  time.Time `json:"born"`             // it knows nothing of what was handled before this
	PollFrom time.Time `json:"since"`            // where the next poll begins
	Newest   int64     `json:"lastSessionEvent"` // the time of the newest event that a poll has covered, in Unix milliseconds
	Seen     []string  `json:"seen"`             // the ids of the latest events

	unsaved bool
}

func (c *checkpoint) markSeen(eventID string) {
	c.Seen = append(c.Seen, eventID)
	c.Seen = c.Seen[max(len(c.Seen)-maxSeen, 0):]
	c.unsaved = true
}

// saveCheckpoint writes it if it has changed. The caller holds m.mu.
func (m *Manager) saveCheckpoint() error {
	if !m.checkpoint.unsaved {
		return nil
	}
	data, err := json.Marshal(m.checkpoint)
	if err == nil {
		err = writeFile(filepath.Join(m.opts.Dir, checkpointFile), data)
	}
	m.checkpoint.unsaved = err != nil
	return err
}

// save writes the mailbox if it has changed, and removes the file of an empty one.
func (box *mailbox) save(dir string) error {
	path := filepath.Join(dir, box.ticketID+".json")
	if box.empty() {
		box.saved = nil
		if err := os.Remove(path); !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		return nil
	}
	data, err := json.Marshal(box)
	if err != nil || bytes.Equal(data, box.saved) {
		return err
	}
	if err := writeFile(path, data); err != nil {
		return err
	}
	box.saved = data
	return nil
}

func writeFile(path string, data []byte) error {
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return err
	}
	return renameio.WriteFile(path, data, 0o600, renameio.WithTempDir(filepath.Dir(path)))
}

// restore reads what was saved. If a file is damaged, it starts a new
// checkpoint, so that the next poll finds the lost events again.
func (m *Manager) restore() {
	m.checkpoint, _ = home.File[checkpoint](filepath.Join(m.opts.Dir, checkpointFile)).Read()
	files, _ := os.ReadDir(m.opts.Dir)
	for _, file := range files {
		ticketID := strings.TrimSuffix(file.Name(), ".json")
		if uuid.Validate(ticketID) != nil {
			continue
		}
		box, err := home.File[mailbox](filepath.Join(m.opts.Dir, file.Name())).Read()
		if err != nil {
			m.checkpoint = checkpoint{}
			continue
		}
		box.ticketID, box.due = ticketID, len(box.Events) > 0
		for i, e := range box.Events {
			box.Events[i].receivedAt, box.Events[i].acknowledge = time.Now(), m.acknowledger(e)
		}
		m.mailboxes[ticketID] = &box
		m.queuedEvents += len(box.Events)
	}
	if m.checkpoint.Created.IsZero() {
		m.checkpoint.Created = time.Now()
	}
}
