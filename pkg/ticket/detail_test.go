package ticket

import (
	"os"
	"path/filepath"
	"reflect"
	"regexp"
	"testing"
)

// filled gives a struct with a value in each field.
func filled(t *testing.T, of reflect.Type) reflect.Value {
	v := reflect.New(of).Elem()
	for field, value := range v.Fields() {
		switch value.Kind() {
		case reflect.String:
			value.SetString("a b=" + field.Name)
		case reflect.Bool:
			value.SetBool(true)
		case reflect.Int, reflect.Int64:
			value.SetInt(7)
		case reflect.Float64:
			value.SetFloat(0.5)
		case reflect.Slice:
			if field.Type.Elem().Kind() == reflect.String {
				value.Set(reflect.ValueOf([]string{field.Name, "", " `a`\n"}))
			}
		}
		if of != reflect.TypeFor[Record]() && value.IsZero() {
			t.Errorf("%s.%s is of a type that a record cannot store", of, field.Name)
		}
	}
	return v
}

// A field with no tag, or with another's key or label, does not read back.
func TestEveryFieldOfEveryDetailReadsBack(t *testing.T) {
	for name, detail := range detailTypes {
		want := filled(t, reflect.TypeFor[Record]()).Interface().(Record).decisive()
		want.Detail = filled(t, detail).Interface().(Detail)
		if got, _ := ParseRecord(Comment{Body: want.Render()}); !reflect.DeepEqual(got.decisive(), want) {
			t.Errorf("%s: read back %+v, want %+v", name, got, want)
		}
	}
}

func TestEveryDetailHasAStoredName(t *testing.T) {
	files, _ := filepath.Glob("*.go")
	declared := 0
	for _, file := range files {
		source, _ := os.ReadFile(file)
		declared += len(regexp.MustCompile(`(?m)^func \(.+\) isDetail`).FindAll(source, -1))
	}
	if declared != len(detailTypes) {
		t.Errorf("%d types are details, and these have names from storedAs: %v", declared, detailTypes)
	}
}

func TestFieldsAndDetailsOfALaterReleaseArePassedOver(t *testing.T) {
	body := "### Done\n\n**Parts:** `a`\n\n" + machinePart(fields{{"outcome", "done"}, {"future", "1"}, {detailKey, "unknown"}, {"parts", "1"}})
	if got, _ := ParseRecord(Comment{Body: body}); !reflect.DeepEqual(got.decisive(), Record{Outcome: Finished}) {
		t.Errorf("read %+v", got)
	}
}
