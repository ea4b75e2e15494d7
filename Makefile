# `make help` lists the targets. Building and testing need only Go and make.

GO       ?= go
PREFIX   ?= /usr/local
BINDIR   ?= $(PREFIX)/bin
VERSION  ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo dev)
FUZZTIME ?= 20000x
SEEDS    ?= 10000
# The commit that `make bench` measures beside this checkout. Empty for none.
BASELINE ?= 7040527

CLOUD    := cmd/consul-join-cloud
SYSTEMS  := linux/arm64 darwin/arm64 freebsd/amd64 windows/amd64
# Every target but test-race compiles this way, so that they share one build cache.
STATIC    = CGO_ENABLED=0 GOFLAGS="$$($(GO) env GOFLAGS) -trimpath"
GO_BUILD  = $(STATIC) $(GO) build -ldflags '-s -w -X main.version=$(VERSION)'
# -count=1, because Go cannot see that the binary under test has changed. Vet is lint's job.
GO_TEST   = $(GO) test -count=1 -vet=off
MODULE    = $(shell $(GO) list -m)
# These build many whole clusters, so they run apart from the rest.
INCIDENTS := evidence|incidents|survey|adoption|worlds|finding|servers|twins|tutorial
PACKAGES  = $(shell $(GO) list -e ./... | grep -vE '/deploy(/|$$)|/e2e/($(INCIDENTS))$$')
# Named by its hash, so that a branch that has moved is built again. A clone that lacks the commit goes without.
BASELINE_COMMIT = $(shell git rev-parse -q --verify --short '$(BASELINE)^{commit}' 2>/dev/null)
BASELINE_BINARY = $(BASELINE_COMMIT:%=.cache/baseline/%/consul-join)

# Lines written since this commit are held to 120 columns. A clone that lacks it holds only what is uncommitted.
LINES_SINCE = $(shell git rev-parse -q --verify 'c51d826^{commit}' || echo HEAD)

# golangci-lint's cache names the files of the checkout that filled it. Another checkout would get its findings, and
# without the files none of the nolint comments.
export GOLANGCI_LINT_CACHE = $(CURDIR)/.cache/golangci-lint

# Every file that starts with a shell's #! line, or is named *.sh.
SCRIPTS = $(sort $(shell git ls-files -co --exclude-standard '*.sh'; \
	git grep --untracked -InE '^.!.*[/ ](ba|da)?sh( |$$)' | awk -F: '$$2 == 1 { print $$1 }'))

.PHONY: build install consul demo test test-race test-incidents test-deploy lint compat fuzz cross cloud lint-cloud test-cloud
.PHONY: dist dist-cloud bench soak simulate mutants clean help

build: ## Build the static binary bin/consul-join
	$(GO_BUILD) -o bin/consul-join ./cmd/consul-join

# Under sudo, Go is often not on PATH: then install what `make build` left.
install: $(if $(shell command -v $(GO)),build) ## Install to DESTDIR/PREFIX/bin, with the cloud binary if it was built
	@test -f bin/consul-join || { echo 'run "make build" first, as a user who has Go' >&2; exit 1; }
	install -d '$(DESTDIR)$(BINDIR)'
	install -m 0755 bin/consul-join $(wildcard bin/consul-join-cloud) '$(DESTDIR)$(BINDIR)'

consul: ## Print the path of Consul, installing it in .cache if there is none
	@$(STATIC) $(GO) run ./testutil/cmd/findconsul

demo: build consul ## Join a real client to three real servers, on loopback
	@$(STATIC) $(GO) build -o .cache/tools/demo ./testutil/cmd/demo
	@.cache/tools/demo bin/consul-join

test: consul ## Run the tests
	$(STATIC) $(GO_TEST) $(TESTFLAGS) $(PACKAGES)

# It compiles everything again, and is five times as slow: -short cuts the longest loops down.
test-race: consul ## Run the product's tests with the race detector; needs a C compiler
	GORACE=atexit_sleep_ms=0 $(GO_TEST) -race -short $(TESTFLAGS) $(filter-out $(MODULE)/testutil%,$(PACKAGES))

test-incidents: consul ## Rebuild real incidents on real clusters; some need root
	$(STATIC) $(GO_TEST) -p 2 $(TESTFLAGS) $$($(GO) list ./... | grep -E '/e2e/($(INCIDENTS))$$')

test-deploy: consul ## Test the systemd, Puppet, container and package files; needs root
	$(STATIC) $(GO_TEST) -timeout 20m -parallel 5 $(TESTFLAGS) ./deploy/...

lint: ## Run golangci-lint, go vet and shellcheck
	$(STATIC) golangci-lint run --allow-parallel-runners ./...
	$(STATIC) golangci-lint run --allow-parallel-runners --enable-only lll --new-from-rev $(LINES_SINCE) ./...
	$(STATIC) $(GO) vet ./...
	shellcheck $(SCRIPTS)

compat: ## Check that the documented names of join and discover still compile
	$(STATIC) $(GO) vet ./join/testdata/documented

fuzz: ## Run each fuzz test for FUZZTIME, starting from its seeds
	@set -e; for dir in $$($(GO) list -f '{{.Dir}}' ./...); do \
		for name in $$(cat "$$dir"/*_test.go 2>/dev/null | sed -n 's/^func \(Fuzz[A-Za-z0-9_]*\)(.*/\1/p'); do \
			echo "$$name"; \
			$(STATIC) $(GO_TEST) -run '^$$' -fuzz "^$$name\$$" -fuzztime $(FUZZTIME) -fuzzminimizetime 200x "$$dir"; \
		done; \
	done

cross: ## Build for Linux on Arm, macOS, FreeBSD and Windows
	@set -e; for system in $(SYSTEMS); do \
		echo "$$system"; \
		GOOS=$${system%/*} GOARCH=$${system#*/} $(STATIC) $(GO) build -o /dev/null ./cmd/consul-join; \
	done

cloud: ## Build bin/consul-join-cloud, which provider= targets need
	cd $(CLOUD) && $(GO_BUILD) -o '$(CURDIR)/bin/consul-join-cloud' .

test-cloud: consul ## Test consul-join-cloud
	cd $(CLOUD) && $(STATIC) $(GO_TEST) $(TESTFLAGS) ./...

lint-cloud: ## Lint consul-join-cloud
	cd $(CLOUD) && $(STATIC) golangci-lint run --allow-parallel-runners ./...
	cd $(CLOUD) && $(STATIC) $(GO) vet ./...

dist: ## Build archives, debs and rpms in dist/
	rm -f dist/consul-join[-_][0-9]*
	$(STATIC) $(GO) run ./deploy/packages -version '$(VERSION)'

dist-cloud: ## The same for consul-join-cloud, for Linux
	rm -f dist/consul-join-cloud[-_][0-9]*
	$(STATIC) $(GO) run ./deploy/packages -cloud -version '$(VERSION)'

bench: build consul $(BASELINE_BINARY) ## Measure it beside Consul's own tools, and beside the commit BASELINE
	$(STATIC) $(GO) run ./testutil/cmd/bench -baseline '$(BASELINE_BINARY)' $(BENCHFLAGS) bin/consul-join

.cache/baseline/%/consul-join: VERSION = $*
.cache/baseline/%/consul-join:
	mkdir -p $(@D)/source
	git archive -o $(@D)/source.tar $* && tar -xf $(@D)/source.tar -C $(@D)/source
	cd $(@D)/source && $(GO_BUILD) -buildvcs=false -o ../consul-join ./cmd/consul-join
	rm -r $(@D)/source $(@D)/source.tar

soak: build consul ## Kill and replace real agents under watch, for 10 minutes
	$(STATIC) $(GO) run ./testutil/cmd/soak $(SOAKFLAGS) bin/consul-join

simulate: ## Run the simulation for SEEDS seeds
	$(STATIC) $(GO_TEST) ./join/internal/simulation -timeout 0 -v -run '^TestSimulation$$' -failures 50 -seeds $(SEEDS)

mutants: ## Mislead the rule in several ways, and see the simulation catch each
	$(STATIC) $(GO_TEST) ./join/internal/simulation -v -run TestMutants -mutants

clean: ## Remove what was built or downloaded
	rm -rf bin dist .cache

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z-]+:.*## / { printf "%-15s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)
