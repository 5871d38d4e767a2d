SHELL := bash
.SHELLFLAGS := -euo pipefail -c
.DEFAULT_GOAL := help
.DELETE_ON_ERROR:
MAKEFLAGS += --no-print-directory

export CGO_ENABLED := 0

##@ Variables

RUN ?=## Run only the tests that match this regular expression.
TEST_FLAGS ?=## More flags for go test, such as -v.
KEEP ?=## Set to 1 to leave the demo running, with a kubeconfig to play with.
KUBE_BIN_DIR ?=## Take kube-apiserver, kube-controller-manager, kube-scheduler and kubectl from here.
MICROMAMBA ?= micromamba## Installs Kubernetes from conda-forge, if present. Empty: use the official download.
KUBE_DOWNLOAD_URL ?= https://dl.k8s.io/release## The official download, or a mirror of it.

# Tests run in their package's directory, where a relative path would point elsewhere.
override KUBE_BIN_DIR := $(if $(filter /%,$(KUBE_BIN_DIR)),$(KUBE_BIN_DIR),$(abspath $(KUBE_BIN_DIR)))
export KUBE_BIN_DIR

# RUN travels in the environment so that neither make nor the shell reads its $ and |.
export TEST_PATTERN := $(value RUN)
unexport RUN
GO_TEST = go test -run "$$TEST_PATTERN" $(TEST_FLAGS)

GO_MODULES := . hack/tools hack/tools/lint
TOOL_PINS := hack/tools/go.mod hack/tools/go.sum

##@ Try it

.PHONY: demo
demo: lab bin/demo ## Wake and shut down six simulated hosts under the real Cluster API.
	@exec bin/demo $(if $(filter-out 0,$(KEEP)),-keep)

##@ Test

.PHONY: test
test: test-unit test-lab test-integration ## Run every test, after fetching and building what they need.

.PHONY: test-unit
test-unit: need-go ## Run the tests that need no cluster.
	$(GO_TEST) $$(go list ./... | grep -Ev '/test/(lab|demo|integration(/.*)?)$$')

# -count=1 below: go test cannot tell that a program which the tests start has changed.
.PHONY: test-lab
test-lab: lab ## Test the lab and the demo themselves.
	$(GO_TEST) -count=1 -timeout 15m -p 1 ./test/lab ./test/demo

# These tests mostly wait, so more of them run at once than there are cores.
.PHONY: test-integration
test-integration: lab ## Test the built manager against real Kubernetes and Cluster API.
	$(GO_TEST) -count=1 -timeout 40m -parallel 8 ./test/integration/...

.PHONY: lint
lint: bin/golangci-lint ## Run go vet and golangci-lint on all code.
	go vet ./...
	bin/golangci-lint run ./...

.PHONY: verify
verify: bin/controller-gen ## Check that generated files are current and every go.mod is tidy.
	hack/verify-generated.sh
	@for module in $(GO_MODULES); do \
		go -C $$module mod tidy -diff || { echo "$$module/go.mod is not tidy. Run: go -C $$module mod tidy" >&2; exit 1; }; \
	done

##@ Build

.PHONY: build
build: need-go ## Build bin/manager.
	go build -o bin/manager ./cmd/manager

.PHONY: generate
generate: bin/controller-gen ## Generate deep copies, CRDs and RBAC from the code.
	hack/generate.sh

.PHONY: lab
lab: kubernetes bin/etcd bin/cluster-api-manager bin/cluster-api-config build ## Fetch and build the programs that the demo and the tests start.

.PHONY: kubernetes
kubernetes: need-linux need-go ## Fetch the Kubernetes programs, unless they are at hand.
	@go run ./hack/fetch-kubernetes -micromamba '$(MICROMAMBA)' -url '$(KUBE_DOWNLOAD_URL)'

.PHONY: clean
clean: ## Remove bin. Downloads stay in the user's cache directory, under powerhost.
	rm -rf bin

.PHONY: help
help: ## List the targets and variables.
	@awk '/^##@/ { printf "\n%s\n", substr($$0, 5) } \
		/^[A-Za-z_-]+(:| \?=).*## / { name = $$1; sub(/:$$/, "", name); sub(/^.*## /, ""); printf "  %-19s %s\n", name, $$0 }' $(MAKEFILE_LIST)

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

bin/controller-gen: $(TOOL_PINS) | need-go
	$(call build-tool,sigs.k8s.io/controller-tools/cmd/controller-gen)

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
