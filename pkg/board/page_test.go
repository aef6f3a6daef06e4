package board

import (
	"fmt"
	"strings"
	"testing"
)

func TestOnlyWebAddressesAreLinked(t *testing.T) {
	for address, want := range map[string]string{
		"https://linear.example/EXP-1":  `<a href="https://linear.example/EXP-1" rel`,
		`https://linear.example/" id="`: `<a href="https://linear.example/&#34; id=&#34;" rel`,
		"javascript:void(0)":            `<a rel`,
		" JavaScript://https://":        `<a rel`,
		"data:text/html,words":          `<a rel`,
	} {
		if got := fmt.Sprint(externalLink(address, "link")); !strings.HasPrefix(got, want) {
			t.Errorf("%s gives %s, want %s", address, got, want)
		}
	}
}
