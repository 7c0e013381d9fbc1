.DEFAULT_GOAL := help
.PHONY: help build test test-node test-limits fuzz lint lint-go lint-js bench

GOLANGCI_VERSION := 2.12.2
GOLANGCI := bin/golangci-lint-$(GOLANGCI_VERSION)/bin/golangci-lint
BENCH_GDB := bin/gdb-18/bin/gdb
OTHER_NODES := bin/node-20/bin/node bin/node-22/bin/node bin/node-24/bin/node
WASM_LIMITS := ./elf/dwarf/expr ./elf/offload ./internal/blob ./unwind/ghc ./unwind/recovery
FUZZTIME := 1m
FUZZ := ./...
HAVE_MICROMAMBA := $(shell command -v micromamba)

help:
	@echo 'make serve   build the site and serve it'
	@echo 'make dist    write the site to dist/'
	@echo 'make build   write the terminal program to bin/btfull'
	@echo 'make release pack the site, btfull.html and the terminal program into release/'
	@echo 'make test    install the Debian packages that tests lack, and run them'
	@echo 'make test-node  test JavaScript frames on Node.js 20, 22 and 24 (needs micromamba)'
	@echo 'make test-limits  test the limits that take gigabytes, natively and in wasm'
	@echo 'make fuzz    run each fuzz target in turn (FUZZTIME=1m FUZZ=./elf/...)'
	@echo 'make lint    run golangci-lint, Biome and tsc'
	@echo 'make bench   time btfull beside gdb and eu-stack (BENCH="-only jvm")'

# With this and -trimpath, tests, tools and releases share one compilation of each package.
export CGO_ENABLED := 0

include web/site.mk

build:
	go build -trimpath -o bin/btfull ./cmd/btfull

# Go's test cache cannot see a change in the tools and programs that tests run.
# web goes first, as it mostly waits for Chromium and would otherwise finish alone.
test: node_modules/.package-lock.json
	scripts/install-packages scripts/test-packages.txt
	go test -trimpath -count=1 -timeout=20m ./web ./...

test-node: $(OTHER_NODES)
	BTFULL_NODES="$(abspath $^)" go test -trimpath -count=1 ./internal/analysis -run JavaScript

# One package at a time, for the memory. Node.js gets a stack as small as a browser's worker has.
test-limits: export BTFULL_LARGE := 1
test-limits:
	go test -trimpath -count=1 -timeout=30m -p 1 ./internal/hostile ./unwind/ghc -run Limit
	go test -trimpath -count=1 -timeout=30m ./web -run 'TestInChromium/^limits$$'
	GOOS=js GOARCH=wasm go test -trimpath -count=1 -run Limit $(WASM_LIMITS) \
		-exec "env -i BTFULL_LARGE=1 $$(command -v node) --stack-size=400 $$(go env GOROOT)/lib/wasm/wasm_exec_node.js"

fuzz:
	scripts/fuzz $(FUZZTIME) $(FUZZ)

bin/node-%/bin/node:
	micromamba create -q -y -p $(abspath $(@D)/..) -c conda-forge nodejs=$*

lint: check-generated lint-go lint-js

# Cached findings hold absolute paths, and exclusions fail where those are gone, so each location has its own cache.
lint-go: export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache$(CURDIR)
lint-go: $(GOLANGCI)
	GOFLAGS=-trimpath $(GOLANGCI) run ./...
	GOOS=js GOARCH=wasm $(GOLANGCI) run ./wasm/...

lint-js: node_modules/.package-lock.json
	npm run --silent lint

bench: build $(if $(HAVE_MICROMAMBA),$(BENCH_GDB))
	scripts/install-packages scripts/test-packages.txt scripts/bench-packages.txt
	go run ./internal/bench -gdb $(if $(HAVE_MICROMAMBA),$(BENCH_GDB),gdb) $(BENCH)

# conda-forge's build saves minutes of compiling.
$(GOLANGCI):
ifdef HAVE_MICROMAMBA
	micromamba create -q -y -p $(abspath $(@D)/..) -c conda-forge golangci-lint=$(GOLANGCI_VERSION)
else
	GOBIN=$(abspath $(@D)) go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v$(GOLANGCI_VERSION)
endif

# It is faster than Debian's, so it is the one to beat.
$(BENCH_GDB):
	micromamba create -q -y -p $(abspath $(@D)/..) -c conda-forge gdb=18

node_modules/.package-lock.json: package-lock.json
	npm ci --no-audit --no-fund
