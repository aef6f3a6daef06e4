package detect

import (
	"strings"
	"testing"
)

func TestTestPaths(t *testing.T) {
	for want, paths := range map[bool]string{
		true: "a_test.go test_a.py app/tests.py conftest.py src/a.spec.ts src/__tests__/a.js spec/a_spec.rb features/steps/a.rb " +
			"src/androidTest/A.kt ShopTests/Helper.swift Shop.Tests/A.cs src/ATest.java t/a.t pkg/testdata/a.json",
		false: "main.go src/features/cart/cart.ts pkg/spec.go src/__generated__/api.ts app/__pycache__/a.pyc latest/a.go contest.py",
	} {
		for path := range strings.FieldsSeq(paths) {
			if IsTest(path) != want {
				t.Errorf("%s: want %v", path, want)
			}
		}
	}
}
