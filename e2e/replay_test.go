package e2e

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bureau/pkg/standin"
	"bureau/pkg/standin/linearsim"
	"bureau/pkg/ticket"
)

// replayed is one entry of the list in BUREAU_TEST_COMMITS.
type replayed struct {
	Clone      string   `json:"clone"`
	Commit     string   `json:"commit"`
	TestCmd    string   `json:"test_cmd"`
	MustChange []string `json:"must_change"` // the plan's "Tests that must change"
	Excuses    []struct {
		File  string `json:"file"`
		Quote string `json:"quote"`
	} `json:"excuses"` // the reviewer's
}
