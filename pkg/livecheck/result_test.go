package livecheck

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"
)

func TestOnlyTheSourcesWordsCanReachTheReport(t *testing.T) {
	files, _ := filepath.Glob("*.go")
	conversion := regexp.MustCompile(`\b(phrase|Status|Kind)\(`)
	for _, file := range files {
		source, err := os.ReadFile(file)
		if err != nil {
			t.Fatal(err)
		}
		if found := conversion.Find(source); found != nil && !strings.HasSuffix(file, "_test.go") {
			t.Errorf("%s has %s…), which could put private words in a public report", file, found)
		}
	}
	for _, printed := range []reflect.Type{reflect.TypeFor[Report](), reflect.TypeFor[Result]()} {
		for field := range printed.Fields() {
			isFixedByTheBuild := slices.Contains([]string{"Version", "System"}, field.Name)
			if field.Type == reflect.TypeFor[string]() && field.Tag.Get("json") != "-" && !isFixedByTheBuild {
				t.Errorf("%s.%s is a plain string in a public report", printed.Name(), field.Name)
			}
		}
	}
}
