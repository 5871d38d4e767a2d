SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help
.DELETE_ON_ERROR:
MAKEFLAGS += --no-print-directory

export CGO_ENABLED := 0

##@ Variables

RUN ?=## Run only the tests that match this regular expression.
TEST_FLAGS ?=## More flags for go test, such as -v.
TRACES ?=## A folder of CSV files of seconds,demand for make replay. Demand is a share of all hosts, from 0 to 1.
TRACE ?=## One such file, for the picture of kubectl powerhost estimate.
BENCH_FLAGS ?=## Flags for make bench, such as -stages=single. -help lists them.
VULN_DB ?= https://vuln.go.dev## The Go vulnerability database: a URL, or file:// and a folder of OSV files.
KEEP ?=## Set to 1 to leave the demo running, with a kubeconfig to play with.
SEED ?= 1## What the schedule of faults of make chaos and make test-chaos is made from, and the first seed of make simulate.
CYCLES ?= 3000## How many power cycles make chaos and make simulate run.
POOL_SIZE ?= 4## How many hosts of each of its ten models make chaos has.
MANAGER ?=## Another manager for make chaos and make test-chaos, such as bin/manager-race, which make builds.
KUBE_BIN_DIR ?=## Take kube-apiserver, kube-controller-manager, kube-scheduler and kubectl from here.
MICROMAMBA ?= micromamba## Installs Kubernetes and Helm from conda-forge, if present. Empty: download the one and build the other.
KUBE_DOWNLOAD_URL ?= https://dl.k8s.io/release## The official download, or a mirror of it.
VERSION ?= v0.1.0## The version of the release, the image and the chart.
IMAGE ?= ghcr.io/powerhost-dev/cluster-api-provider-powerhost## The manager's image, without a tag.
ARCH ?= $(shell go env GOHOSTARCH)## The architecture of make image: amd64 or arm64.
PUSH_ARCHS ?= amd64 arm64## The architectures of make image-push.
PLUGIN_PLATFORMS ?= linux-amd64 linux-arm64 darwin-amd64 darwin-arm64 windows-amd64 windows-arm64## The platforms of the plugin in make release. Empty: none.
PROJECT_URL ?= https://github.com/powerhost-dev/cluster-api-provider-powerhost## The repository from whose releases krew downloads the plugin.
RELEASE_BUILD_FLAGS ?= -trimpath## More flags for the builds of the image's manager and the released plugin. Empty: share the build cache of the tests.
OUT ?= out## Where the release, the image and the chart are written.

# Tests run in their package's directory, where a relative path would point elsewhere.
override KUBE_BIN_DIR := $(if $(filter /%,$(KUBE_BIN_DIR)),$(KUBE_BIN_DIR),$(abspath $(KUBE_BIN_DIR)))
export KUBE_BIN_DIR

# RUN travels in the environment so that neither make nor the shell reads its $ and |.
export TEST_PATTERN := $(value RUN)
unexport RUN
# make lint runs go vet. The tests' heaps are so small that Go would spend a third of their time on collecting.
GO_TEST = GOGC=300 go test -vet=off -run "$$TEST_PATTERN" $(TEST_FLAGS)

# Many tests mostly wait, so more run at once than there are cores.
AT_ONCE = $$(($$(getconf _NPROCESSORS_ONLN) + 2))

GO_MODULES := . test/e2e/csi hack/image hack/tools hack/tools/crd-ref-docs hack/tools/flannel hack/tools/lint hack/tools/local-path-provisioner hack/tools/metrics-server
TOOL_PINS := hack/tools/go.mod hack/tools/go.sum
GOVULNCHECK_VERSION := v1.10.0
HELM_VERSION := 4.2.0

##@ Try it

.PHONY: demo
demo: lab bin/demo ## Wake and shut down six simulated hosts under the real Cluster API.
	@exec bin/demo $(if $(filter-out 0,$(KEEP)),-keep)

.PHONY: picture
picture: lab bin/demo ## Take docs/status.svg in the demo, and docs/estimate.svg from TRACE.
	@exec bin/demo -picture docs -trace '$(abspath $(TRACE))'

##@ Test

.PHONY: test
test: lab ## Run the unit tests, the simulation and the integration tests, after fetching and building what they need.
	@$(MAKE) -o lab test-unit test-integration

.PHONY: test-unit
test-unit: need-go ## Run the tests that need no cluster, the simulation among them.
	$(GO_TEST) -p $(AT_ONCE) $$(go list ./... | grep -Ev '/test/(lab|demo|release|chaos|(e2e|integration)(/.*)?)$$')
	cd hack/image && $(GO_TEST) ./...

# -count=1 below: go test cannot tell that a program which the tests start has changed.
.PHONY: test-lab
test-lab: lab ## Test the lab and the demo themselves.
	$(GO_TEST) -count=1 -timeout 15m ./test/lab ./test/demo

.PHONY: test-release
test-release: lab bin/clusterctl bin/helm ## Test the release files, the templates, the chart and the image.
	$(GO_TEST) -count=1 -timeout 20m -parallel $(AT_ONCE) ./test/release

# The tests take turns by themselves, so go test must hold none back.
.PHONY: test-integration
test-integration: lab ## Test the built manager against real Kubernetes and Cluster API.
	$(GO_TEST) -count=1 -timeout 40m -parallel 500 ./test/integration/...

.PHONY: replay
replay: need-go ## Replay made-up demand, and that of TRACES, through kubectl powerhost estimate, and print the figures.
	@go test -count=1 -v -run TestReplayOfASyntheticWeek ./internal/planner -weeks 5
	@go test -count=1 -v -timeout 0 -run TestReplay ./internal/cli/estimate -traces '$(abspath $(TRACES))'

CHAOS_FLAGS = -seed '$(SEED)' -manager '$(abspath $(MANAGER))'

.PHONY: test-chaos
test-chaos: lab $(MANAGER) ## Strike with each fault once, and show that the checker catches each broken promise.
	$(GO_TEST) -count=1 -timeout 15m -parallel 2 ./test/chaos $(CHAOS_FLAGS)

.PHONY: simulate
simulate: need-go ## Hold the promises through random histories in virtual time, on every core.
	go test -v -vet=off -count=1 -timeout 0 -run TestPromisesHoldInRandomHistories ./test/simulation -seed '$(SEED)' -cycles '$(CYCLES)'

.PHONY: chaos
chaos: lab $(MANAGER) ## Hold the promises through thousands of power cycles amid faults.
	POWERHOST_REQUIRE_IPMI=1 go test -v -count=1 -timeout 0 -run TestPromisesHold ./test/chaos \
		$(CHAOS_FLAGS) -cycles '$(CYCLES)' -pool-size '$(POOL_SIZE)' -keep-logs

# The detector needs cgo, and so a C compiler and a build of every dependency of its own.
.PHONY: test-race
test-race: need-go ## Run the unit tests of the concurrent packages under the race detector.
	CGO_ENABLED=1 $(GO_TEST) -race -p $(AT_ONCE) ./controllers/... ./internal/power/... ./internal/fleet ./internal/join ./internal/load ./internal/metrics ./internal/workload

.PHONY: bench
bench: lab ## Measure the provider against a baseline, with up to 1,000 simulated hosts.
	go run ./test/bench $(BENCH_FLAGS)

.PHONY: vuln
vuln: need-go ## Run govulncheck on the manager and the plugin, if its database can be reached.
	@if [[ '$(VULN_DB)' = file://* ]] || curl --silent --fail --max-time 20 --output /dev/null '$(VULN_DB)/index/db.json'; then \
		go run golang.org/x/vuln/cmd/govulncheck@$(GOVULNCHECK_VERSION) -db '$(VULN_DB)' ./cmd/...; \
	else \
		echo "WARNING: govulncheck was SKIPPED, because $(VULN_DB) cannot be reached." >&2; \
	fi

.PHONY: lint
lint: bin/golangci-lint ## Run go vet and golangci-lint on all code.
	go vet ./...
	bin/golangci-lint run ./...
	go -C hack/image vet ./...
	cd hack/image && ../../bin/golangci-lint run ./...
	cd test/e2e/csi && ../../../bin/golangci-lint run ./...

.PHONY: verify
verify: bin/controller-gen bin/crd-ref-docs ## Check that generated files are current and every go.mod is tidy.
	hack/verify-generated.sh
	@for module in $(GO_MODULES); do \
		go -C $$module mod tidy -diff || { echo "$$module/go.mod is not tidy. Run: go -C $$module mod tidy" >&2; exit 1; }; \
	done

##@ Build

.PHONY: build
build: need-go ## Build bin/manager and bin/kubectl-powerhost.
	go build -o bin/ ./cmd/...

.PHONY: generate
generate: bin/controller-gen bin/crd-ref-docs ## Generate deep copies, CRDs and RBAC from the code, the chart's copy of them, and the API and CLI references.
	hack/generate.sh

.PHONY: lab
lab: kubernetes bin/etcd bin/cluster-api-manager bin/cluster-api-config build ## Fetch and build the programs that the demo and the tests start.

.PHONY: kubernetes
kubernetes: need-linux need-go ## Fetch the Kubernetes programs, unless they are at hand.
	@go run ./hack/fetch-kubernetes -micromamba '$(MICROMAMBA)' -url '$(KUBE_DOWNLOAD_URL)'

.PHONY: clean
clean: ## Remove bin and out. Downloads stay in the user's cache directory, under powerhost.
	rm -rf bin out

.PHONY: help
help: ## List the targets and variables.
	@awk '/^##@/ { printf "\n%s\n", substr($$0, 5) } \
		/^[A-Za-z0-9_-]+(:| \?=).*## / { name = $$1; sub(/:$$/, "", name); sub(/^.*## /, ""); printf "  %-23s %s\n", name, $$0 }' $(MAKEFILE_LIST)

##@ Release

.PHONY: release
release: need-go ## Write the manifests, templates and checksums as a local clusterctl repository, and the plugin's archives.
	@go run ./hack/manifests release -version '$(VERSION)' -image '$(IMAGE)' -output '$(OUT)'
ifneq ($(strip $(PLUGIN_PLATFORMS)),)
	@$(MAKE) $(PLUGIN_PLATFORMS:%='$(OUT)/%/kubectl-powerhost')
	@go run ./hack/manifests plugin -version '$(VERSION)' -project '$(PROJECT_URL)' -output '$(OUT)' $(PLUGIN_PLATFORMS)
endif

IMAGE_FLAGS = -tag '$(IMAGE):$(VERSION)' -path /manager \
	-label org.opencontainers.image.source=https://github.com/powerhost-dev/cluster-api-provider-powerhost \
	-label org.opencontainers.image.licenses=Apache-2.0 \
	-label 'org.opencontainers.image.version=$(VERSION)'

.PHONY: image
image: bin/image $(OUT)/linux-$(ARCH)/manager ## Write the image as a tar file, without a container engine.
	@bin/image $(IMAGE_FLAGS) -output '$(OUT)/image-$(ARCH).tar' '$(OUT)/linux-$(ARCH)/manager'
	@echo "Wrote $(OUT)/image-$(ARCH).tar"

.PHONY: image-push
image-push: bin/image $(PUSH_ARCHS:%=$(OUT)/linux-%/manager) ## Push the image of every architecture under one tag.
	@bin/image $(IMAGE_FLAGS) -push $(PUSH_ARCHS:%='$(OUT)/linux-%/manager')

.PHONY: chart
chart: bin/helm ## Package the Helm chart.
	@bin/helm package charts/powerhost --version '$(VERSION:v%=%)' --app-version '$(VERSION)' --destination '$(OUT)'

RELEASE_BUILD = go build $(RELEASE_BUILD_FLAGS) -buildvcs=false \
	-ldflags '-s -w -X github.com/powerhost-dev/cluster-api-provider-powerhost/internal/version.version=$(VERSION)'

# need-go is phony, so these always run, and Go decides what is stale.
$(OUT)/linux-%/manager: need-go
	GOOS=linux GOARCH=$* $(RELEASE_BUILD) -o '$@' ./cmd/manager

$(OUT)/%/kubectl-powerhost: need-go
	GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) $(RELEASE_BUILD) -o '$@' ./cmd/kubectl-powerhost

.PHONY: bin/image
bin/image: need-go
	@go -C hack/image build -o "$(CURDIR)/$@" .

.PHONY: bin/manager-race
bin/manager-race: need-go
	CGO_ENABLED=1 go build -race -o $@ ./cmd/manager

.PHONY: bin/demo
bin/demo: need-go
	go build -o $@ ./test/demo

define build-tool
	@echo "Building $@ (minutes the first time, then cached by Go)"
	@go -C $(<D) build -o "$(CURDIR)/$@" $(1)
endef

bin/etcd: $(TOOL_PINS) | need-go
	$(call build-tool,go.etcd.io/etcd/server/v3)

bin/cluster-api-manager: $(TOOL_PINS) | need-go
	$(call build-tool,sigs.k8s.io/cluster-api/core)

bin/clusterctl: $(TOOL_PINS) | need-go
	$(call build-tool,sigs.k8s.io/cluster-api/cmd/clusterctl)

bin/helm: bin/helm-$(HELM_VERSION)/bin/helm
	@ln -sf helm-$(HELM_VERSION)/bin/helm $@

bin/helm-$(HELM_VERSION)/bin/helm: | need-go
	@hack/install-helm.sh $(HELM_VERSION) "$(CURDIR)/bin/helm-$(HELM_VERSION)" '$(MICROMAMBA)'

bin/controller-gen: $(TOOL_PINS) | need-go
	$(call build-tool,sigs.k8s.io/controller-tools/cmd/controller-gen)

bin/crd-ref-docs: hack/tools/crd-ref-docs/go.mod hack/tools/crd-ref-docs/go.sum | need-go
	$(call build-tool,github.com/elastic/crd-ref-docs)

bin/golangci-lint: hack/tools/lint/go.mod hack/tools/lint/go.sum | need-go
	$(call build-tool,github.com/golangci/golangci-lint/v2/cmd/golangci-lint)

# The manifests come from the module that the manager was built from, so the two always match.
bin/cluster-api-config: bin/cluster-api-manager
	@rm -rf $@
	@cp -R "$$(go -C hack/tools list -f '{{.Dir}}' sigs.k8s.io/cluster-api/core)/config" $@
	@chmod -R u+w $@

.PHONY: need-go
need-go:
	@command -v go >/dev/null || { echo "Go is not on PATH. Install Go $$(sed -n 's/^go //p' go.mod) or later from https://go.dev/dl/." >&2; exit 1; }

.PHONY: need-linux
need-linux:
	@[ "$$(uname -s)" = Linux ] || { echo "This needs Linux: Kubernetes publishes its servers for no other system. make test-unit and make lint work here." >&2; exit 1; }

-include test/e2e/e2e.mk
