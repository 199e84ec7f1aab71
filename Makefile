export CGO_ENABLED = 0
export RAPID_SEED ?= 1
export JTOP_CACHE ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/jtop

VERSION ?= $(shell git describe --tags --match 'v*' --dirty 2>/dev/null || echo v0.1.0-dev)
LDFLAGS = -X jtop/internal/cli.version=$(VERSION)
GOLANGCI_LINT ?= golangci-lint

# BPF needs root. Only the programs run under sudo, so that nothing in your Go cache comes to belong to root.
ifneq ($(shell id -u),0)
SUDO = sudo --preserve-env=JAVA_HOME,JTOP_CACHE,JTOP_JDKS,JTOP_BRIEF_JDKS,JTOP_NO_SKIPS,JTOP_SOAK_ROUNDS,RAPID_SEED env
AS_ROOT = $(SUDO) "PATH=$(PATH)"
TEST_AS_ROOT = -exec '$(SUDO) -u SUDO_UID -u SUDO_GID "PATH=$(PATH)" GOMODCACHE=$(shell go env GOMODCACHE) GOFLAGS=-buildvcs=false'
endif

.PHONY: help build dist demo test test-race test-kernel lint generate picture bench soak setup jdks

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "  make %-12s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build ./jtop
	go build -ldflags '$(LDFLAGS)' -o jtop .

dist: build ## Build a tarball, a .deb and an .rpm for amd64 and arm64 in dist/
	@scripts/install jdk jar
	VERSION='$(VERSION)' LDFLAGS='$(LDFLAGS)' packaging/build

demo: build ## Open the dashboard on a bundled Java program; installs a JDK if there is none
	@scripts/install jdk
	$(AS_ROOT) ./jtop demo

test: setup ## Run the tests on every JDK found, or on those in JTOP_JDKS; PACKAGES=./ui picks some
	go test $(TEST_AS_ROOT) -timeout 30m $(or $(PACKAGES),./...)
	@go run ./internal/testing/testjvm/lacking

# Every package that starts goroutines. The race detector needs cgo, which jtop itself does without.
RACY = $(sort $(dir $(shell grep -rlE --include='*.go' --exclude='*_test.go' '^\s+go [a-z]|\.(Go|AfterFunc)\b|env\.(Repeat|Survey)' .)))

test-race: setup ## Run the tests of all that starts goroutines under the race detector
	CGO_ENABLED=1 go test $(TEST_AS_ROOT) -race -timeout 30m $(or $(PACKAGES),$(RACY))

test-kernel: ## Take samples on Debian's kernel under QEMU; KERNEL=FILE boots another, ARCH=arm64 that processor
ifeq ($(ARCH),arm64)
	@scripts/install jdk kernel-arm64
	scripts/test-kernel-arm64 $(KERNEL)
else
	@$(MAKE) --no-print-directory build
	@scripts/install jdk kernel
	scripts/test-kernel $(KERNEL)
endif

bench: setup ## Measure accuracy and cost beside async-profiler and JFR; BENCH=Name picks some
	go test $(TEST_AS_ROOT) -timeout 6h -run '^$$' -bench '$(or $(BENCH),.)' -benchtime 1x ./bench

soak: setup ## Attach, profile and get killed 100 times on each JDK
	JTOP_SOAK_ROUNDS=$(or $(JTOP_SOAK_ROUNDS),100) go test $(TEST_AS_ROOT) -timeout 10h -count 1 -v -run Soak ./internal/cli

lint: ## Check all Go code, tests too
	go vet ./...
	GOARCH=arm64 go vet ./...
	$(GOLANGCI_LINT) run

generate: ## Rebuild the committed BPF objects, agent and class files; needs clang 14 and JDK 17
	go generate ./...

picture: build ## Take the README's picture of the dashboard again
	@scripts/install jdk test
	go run $(TEST_AS_ROOT) ./internal/testing/screenshot ./jtop > docs/dashboard.svg.new
	mv docs/dashboard.svg.new docs/dashboard.svg

setup: ## Install what the tests need and the machine lacks
	@scripts/install jdk test

jdks: ## Install JDK 8, 11 and 21 to 27 beside the system's; JDKS="27 28" picks some
	scripts/install-jdks $(JDKS)
