VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
# Most of a process's memory is the binary's own pages, and bureau's code gains little from inlining.
BUILD = CGO_ENABLED=0 go build -trimpath -gcflags=bureau/...=-l -ldflags "-s -w -funcalign=16 -X main.version=$(VERSION)"
TARGETS = linux-amd64 linux-arm64 darwin-amd64 darwin-arm64

.PHONY: build install test cheats replay chaos life bench screenshots dist

build:
	$(BUILD) -o bin/bureau ./cmd/bureau

install:
	$(subst go build,go install,$(BUILD)) ./cmd/bureau

test:
	@scripts/test.sh

cheats:
	BUREAU_CHEATS=all go test ./e2e -run '^TestCheats' -count=1 -timeout 30m -v

replay:
	go test ./e2e -run '^TestReplay$$' -count=1 -timeout 120m -v

chaos:
	BUREAU_CHAOS=full go test ./e2e -run '^TestChaos' -count=1 -timeout 90m -v

SEEDS = 1-200
# With the usual seeds, it also shows that each check can fail.
LIFE_TESTS = TestLife$(if $(filter file,$(origin SEEDS)),|TestEveryCheckCanFail)

# Seeds spend part of their time asleep, so more run at once than there are cores.
life:
	@BUREAU_LIFE_SEEDS='$(SEEDS)' BUREAU_LIFE_STEPS='$(STEPS)' BUREAU_LIFE_SHRINK='$(SHRINK)' BUREAU_LIFE_BINARY='$(abspath $(BINARY))' \
		go test ./e2e/life -run '^($(LIFE_TESTS))$$' -count=1 -parallel $$(($$(getconf _NPROCESSORS_ONLN) + 1)) -timeout 90m

bench: build
	@BUREAU_TEST_BINARY='$(abspath bin/bureau)' go test ./e2e -run '^$$' -bench . -benchtime 1x -timeout 60m

SCREENSHOTS = bin/screenshots

screenshots:
	mkdir -p $(SCREENSHOTS)
	BUREAU_TEST_SCREENSHOTS='$(abspath $(SCREENSHOTS))' go test ./e2e -run '^TestBoardScreenshots$$' -count=1
	cp $(SCREENSHOTS)/overview-desktop-light.png docs/board.png

dist:
	rm -rf dist
	set -e; for target in $(TARGETS); do \
		GOOS=$${target%-*} GOARCH=$${target#*-} $(BUILD) -o dist/$$target/bureau ./cmd/bureau; \
		cp LICENSE README.md dist/$$target; \
		tar -czf dist/bureau-$(VERSION)-$$target.tar.gz -C dist/$$target bureau LICENSE README.md; \
		rm -r dist/$$target; \
	done
	cd dist && shasum -a 256 *.tar.gz >checksums.txt
