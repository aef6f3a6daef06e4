package ticket

import (
	"fmt"
	"hash/crc32"
	"math"
	"net/url"
	"path"
	"reflect"
	"slices"
	"strconv"
	"strings"
)

// This file has a record's machine part, which the mark tags of Record and of
// the Detail types define:
//
//	`bureau-record v2 stage=build outcome=done detail=scope files=2 id=1f0c9a2e sum=8d3e`
//
// Values are URL-encoded. A list stands among the words for people, and only
// its length here.

const (
	version = "2"

	detailKey = "detail" // the name of the Detail's type
	idKey     = "id"     // how the id of the record's own comment begins
	sumKey    = "sum"    // a checksum of the fields before it, so that damage is never read as a decision

	specDirKey   = "spec"
	sameAsBranch = "*" // ends a spec directory whose name is the branch's
)

// field is a key with its value, still encoded.
type field struct{ key, value string }

type fields []field

func (fs fields) lookUp(key string) (value string, ok bool) {
	if i := slices.IndexFunc(fs, func(f field) bool { return f.key == key }); i >= 0 {
		return fs[i].value, true
	}
	return "", false
}

func (fs fields) String() string {
	var b strings.Builder
	for _, f := range fs {
		b.WriteString(" " + f.key + "=" + f.value)
	}
	return b.String()
}

func (fs fields) sum() string {
	return fmt.Sprintf("%04x", uint16(crc32.ChecksumIEEE([]byte(fs.String()))))
}

func shortID(id string) string { return escape(id[:min(len(id), 8)]) }

func escape(s string) string { return strings.ReplaceAll(url.QueryEscape(s), "%2F", "/") }

func machinePart(fs fields) string {
	return machineOpening + version + fs.String() + " " + sumKey + "=" + fs.sum() + "`"
}

// parseMachinePart gives the fields without their checksum, or nil for any
// other line. They are intact if they are of this version and the checksum fits.
func parseMachinePart(line string) (fs fields, intact bool) {
	inside, opens := strings.CutPrefix(line, machineOpening)
	if !opens {
		return nil, false
	}
	inside, closes := strings.CutSuffix(inside, "`")
	itsVersion, inside, _ := strings.Cut(inside, " ")
	fs, sum := fields{}, ""
	// No value holds a backslash, so any is an escape of Linear's.
	for word := range strings.FieldsSeq(strings.ReplaceAll(inside, `\`, "")) {
		if key, value, _ := strings.Cut(word, "="); key == sumKey {
			sum = value
		} else {
			fs = append(fs, field{key, value})
		}
	}
	return fs, closes && itsVersion == version && sum == fs.sum()
}

// encode gives the record's fields, and the lists whose lengths they state.
func (r Record) encode() (fs fields, lists []list) {
	add := func(from reflect.Value) {
		for declared, value := range from.Fields() {
			key := declared.Tag.Get("mark")
			if key == "" || value.IsZero() {
				continue
			}
			var encoded string
			switch v := value.Interface().(type) {
			case []string:
				keep, _ := strconv.Atoi(declared.Tag.Get("keep"))
				l := newList(declared.Tag.Get("label"), v, keep)
				lists, encoded = append(lists, l), strconv.Itoa(len(l.items))
			case float64:
				encoded = strconv.FormatFloat(math.Round(v*1e4)/1e4, 'f', -1, 64)
			default:
				encoded = escape(fmt.Sprint(v))
			}
			if parent, same := strings.CutSuffix(r.SpecDir, "/"+path.Base(r.Branch)); key == specDirKey && same {
				encoded = escape(parent) + "/" + sameAsBranch
			}
			fs = append(fs, field{key, encoded})
		}
	}
	add(reflect.ValueOf(r))
	add(reflect.ValueOf(r.Proof))
	if r.Detail != nil {
		fs = append(fs, field{detailKey, detailNames[reflect.TypeOf(r.Detail)]})
		add(reflect.ValueOf(r.Detail))
	}
	if r.ID != "" {
		fs = append(fs, field{idKey, shortID(r.ID)})
	}
	return fs, lists
}

// decode fills the tagged fields and the detail, and reports whether all made
// sense. It passes over keys and types of detail that it does not know.
func (r *Record) decode(fs fields, lists map[string][]string) bool {
	ok := fs.fill(reflect.ValueOf(r).Elem(), lists) && fs.fill(reflect.ValueOf(&r.Proof).Elem(), lists)
	if dir, _ := fs.lookUp(specDirKey); strings.HasSuffix(dir, sameAsBranch) {
		r.SpecDir = strings.TrimSuffix(r.SpecDir, sameAsBranch) + path.Base(r.Branch)
	}
	if name, _ := fs.lookUp(detailKey); detailTypes[name] != nil {
		detail := reflect.New(detailTypes[name]).Elem()
		ok = ok && fs.fill(detail, lists)
		r.Detail = detail.Interface().(Detail)
	}
	return ok && r.Exists() && r.USD >= 0
}

// fill sets the fields of a struct that have mark tags.
func (fs fields) fill(into reflect.Value, lists map[string][]string) bool {
	for declared, value := range into.Fields() {
		key := declared.Tag.Get("mark")
		encoded, stated := fs.lookUp(key)
		if key == "" || !stated {
			continue
		}
		word, err := url.QueryUnescape(encoded)
		if err != nil {
			return false
		}
		switch value.Kind() {
		case reflect.String:
			value.SetString(word)
		case reflect.Slice:
			items := lists[declared.Tag.Get("label")]
			if word != strconv.Itoa(len(items)) {
				return false
			}
			value.Set(reflect.ValueOf(items))
		default:
			if _, err := fmt.Sscan(word, value.Addr().Interface()); err != nil {
				return false
			}
		}
	}
	return true
}
