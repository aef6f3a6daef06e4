package workspace

import (
	"context"
	"testing"

	"bureau/pkg/text"
)

func TestTheAppLogsInOverHTTPSToItsHostOnly(t *testing.T) {
	const https = "https://github.example/acme/shop.git"
	for remote, isApps := range map[string]bool{
		"git@github.example:acme/shop.git": true, "ssh://git@github.example/acme/shop": true, "https://ada@github.example/acme/shop/": true,
		"https://mirror.example/acme/shop.git": false, "/srv/shop.git": false, "file:///srv/shop.git": false,
	} {
		opts := Options{Checkout: Checkout{Remote: remote}, TokenHost: "github.example", AppRepo: "acme/shop"}
		opts.AppToken = func(context.Context) (text.Secret, error) { return "", nil }
		want := remote
		if isApps {
			want = https
		}
		if login := useApp(&opts); (login != nil) != isApps || opts.Checkout.Remote != want {
			t.Errorf("%s became %s, with the login %v", remote, opts.Checkout.Remote, login)
		}
	}
}
