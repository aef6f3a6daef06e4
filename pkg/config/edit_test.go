package config

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"bureau/pkg/fault"
)

func TestEdit(t *testing.T) {
	trust := Append("linear.trusted_authors", "a@example.com", "b")
	for name, c := range map[string]struct {
		before  string
		change  Change
		after   string
		refusal string
	}{
		"no file":      {"", Set("linear.teams.0.key", "EXP"), "{\n  \"linear\": {\n    \"teams\": [{\n      \"key\": \"EXP\"\n    }]\n  }\n}\n", ""},
		"layout":       {"{\n\t\"repo\" : { \"test_cmd\":\"x\" }\n}", Set("repo.setup_cmd", "a && b"), "{\n\t\"repo\" : { \"test_cmd\":\"x\", \"setup_cmd\": \"a && b\" }\n}", ""},
		"BOM and CRLF": {"\uFEFF{\r\n  \"version\": 1\r\n}", Set("agents.qa", true), "{\r\n  \"version\": 1,\r\n  \"agents\": {\r\n    \"qa\": true\r\n  }\r\n}", ""},
		"duplicate":    {`{"linear": {}, "Linear": {"trusted_authors": ["A@example.com"]}}`, trust, `{"linear": {}, "Linear": {"trusted_authors": ["A@example.com", "b"]}}`, ""},
		"null":         {`{"linear": {"trusted_authors": "null"}}`, trust, `{"linear": {"trusted_authors": ["a@example.com", "b"]}}`, ""},
		"in the way":   {`{"agents": {"qa": true}}`, Set("agents.qa.model", "opus"), "", "true is in the way"},
		"bad value":    {`{}`, Set("agents.sandbox", "maybe"), "", "must be one of"},
		"bad file":     {`{"linear": {},}`, trust, "", ".bureau.json:1:15"},
	} {
		t.Run(name, func(t *testing.T) {
			path := filepath.Join(t.TempDir(), ".bureau.json")
			if c.before != "" {
				if err := os.WriteFile(path, []byte(c.before), 0o600); err != nil {
					t.Fatal(err)
				}
			}
			err := Edit(path, c.change)
			if c.refusal != "" {
				c.after = c.before
				if !fault.Is(err, fault.BadConfig) || !strings.Contains(err.Error(), c.refusal) {
					t.Fatalf("got %v, want %q", err, c.refusal)
				}
			} else if err != nil {
				t.Fatal(err)
			}
			if got, _ := os.ReadFile(path); string(got) != c.after {
				t.Fatalf("got %q, want %q", got, c.after)
			}
		})
	}
}

func TestEditKeepsALinkAndItsMode(t *testing.T) {
	dir := t.TempDir()
	target, link := filepath.Join(dir, "shared.json"), filepath.Join(dir, ".bureau.json")
	for _, err := range []error{os.WriteFile(target, []byte("{}"), 0o600), os.Symlink(target, link), Edit(link, Set("agents.qa", true))} {
		if err != nil {
			t.Fatal(err)
		}
	}
	info, _ := os.Stat(target)
	if data, _ := os.ReadFile(target); !bytes.Contains(data, []byte("qa")) || info.Mode() != 0o600 {
		t.Fatalf("the target holds %s with mode %v", data, info.Mode())
	}
}

func TestSchemaFileIsCurrent(t *testing.T) {
	const path = "../../bureau.schema.json"
	if *update {
		if err := os.WriteFile(path, Schema(), 0o644); err != nil {
			t.Fatal(err)
		}
	}
	if data, _ := os.ReadFile(path); !bytes.Equal(data, Schema()) {
		t.Fatal("bureau.schema.json is out of date; run go test ./pkg/config -update")
	}
}
