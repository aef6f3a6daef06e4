package journal

import (
	"bufio"
	"errors"
	"io"
	"math"
	"os"
	"path/filepath"
	"time"

	"github.com/tidwall/gjson"

	"bureau/pkg/exit"
	"bureau/pkg/ticket"
)

// each streams the events, oldest first, and skips torn and foreign lines.
func (j *Journal) each(visit func(Event)) error {
	path := filepath.Join(j.dir, eventsFile)
	_, olderErr := readEvents(path+older, 0, visit)
	_, err := readEvents(path, 0, visit)
	return errors.Join(olderErr, err)
}

// readEvents begins at an offset, and gives the one after the last whole line.
func readEvents(path string, offset int64, visit func(Event)) (int64, error) {
	file, err := os.Open(path)
	if err != nil {
		return offset, unlessMissing(err)
	}
	defer file.Close()
	// Not a Scanner, which would give up at one overlong line.
	for lines := bufio.NewReaderSize(io.NewSectionReader(file, offset, math.MaxInt64-offset), 64<<10); ; {
		line, err := lines.ReadSlice('\n')
		if e := parse(string(line)); e.Kind != "" && !e.Time.IsZero() {
			visit(e)
		}
		if errors.Is(err, io.EOF) {
			return offset, nil
		} else if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return offset, err
		}
		offset += int64(len(line))
	}
}

// parse reads the fields that Stats and a Follower need. encoding/json is too slow for a year of events.
func parse(line string) (e Event) {
	if !gjson.Valid(line) {
		return e
	}
	gjson.Parse(line).ForEach(func(key, value gjson.Result) bool {
		switch key.Str {
		case "ts":
			e.Time, _ = time.Parse(time.RFC3339, value.Str)
		case "event":
			e.Kind = value.Str
		case "stage":
			e.Stage = stageOf(value.Str)
		case "issue":
			e.Issue = value.Str
		case "exit_code":
			e.Code = exit.Code(value.Num)
		case "duration_s":
			e.Duration = time.Duration(value.Num) * time.Second
		case "cost_usd":
			e.CostUSD = value.Num
		case "input_tokens":
			e.Tokens.Input = int(value.Num)
		case "cached_tokens":
			e.Tokens.Cached = int(value.Num)
		case "output_tokens":
			e.Tokens.Output = int(value.Num)
		case "outcome":
			e.Outcome = value.Str
		case "proof":
			e.Proof = ticket.Verdict(value.Str)
		case "pr":
			e.PR = int(value.Num)
		case "title":
			e.Title = value.Str
		case "state":
			e.State = value.Str
		case "began":
			e.Began, _ = time.Parse(time.RFC3339, value.Str)
		case "total_usd":
			e.TotalUSD = value.Num
		case "flight":
			e.Flight = value.Str
		case "tags":
			for _, tag := range value.Array() {
				e.Tags = append(e.Tags, tag.Str)
			}
		}
		return true
	})
	return e
}
