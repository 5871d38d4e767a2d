##@ End-to-end tests

CLUSTER_AUTOSCALER_BIN ?=## A static cluster-autoscaler. Without it, make e2e skips the tests that need one.
DEBIAN_MIRROR ?=## Where the virtual hosts' packages come from. Empty: Debian's own.
E2E_PARALLEL ?= 4## How many labs make e2e runs at once.

export CLUSTER_AUTOSCALER_BIN

.PHONY: e2e
e2e: e2e-artifacts ## Test the release on real kubelets, in network namespaces. Needs root.
	$(GO_TEST) -tags e2e -count=1 -timeout 90m -parallel 64 -v ./test/e2e -sandboxes $(E2E_PARALLEL)
	@[ -n "$$CLUSTER_AUTOSCALER_BIN" ] || echo "WARNING: the autoscaler tests were SKIPPED, because CLUSTER_AUTOSCALER_BIN is not set." >&2

.PHONY: e2e-artifacts
e2e-artifacts: need-linux need-root bin/etcd bin/clusterctl bin/cluster-api-manager bin/cluster-api-config bin/image
	@go run -tags e2e ./test/e2e/fetch-kubelet -micromamba '$(MICROMAMBA)' -url '$(KUBE_DOWNLOAD_URL)' -links bin/e2e/kubernetes
	@test/e2e/build-disk.sh bin/e2e/debian '$(DEBIAN_MIRROR)'
	@rm -rf bin/e2e/out/infrastructure-powerhost
	@$(MAKE) release image OUT=bin/e2e/out PLUGIN_PLATFORMS=linux-$(ARCH) RELEASE_BUILD_FLAGS=
	@go build -tags e2e -o bin/e2e/idle ./test/e2e/idle
	@go -C test/e2e/csi build -o "$(CURDIR)/bin/e2e/csi" .
	@go -C hack/tools list -m -f '{{.Version}}' sigs.k8s.io/cluster-api >bin/e2e/cluster-api-version
	@cat "$$(go -C hack/tools list -m -f '{{.Dir}}' sigs.k8s.io/cluster-api)/metadata.yaml" >bin/e2e/cluster-api-metadata.yaml
	@$(call lab-image,pause,/pause,bin/e2e/idle)
	@$(call lab-image,workload,/workload,bin/e2e/idle)
	@$(call lab-image,csi,/csi,bin/e2e/csi)
	@$(call lab-image,cluster-api,/manager,bin/cluster-api-manager)
	@bin/image -user 0:0 -tag docker.io/library/busybox:latest -path /bin/sh -output bin/e2e/busybox.tar /bin/busybox || \
		{ echo "This needs a static /bin/busybox (Debian: busybox-static)." >&2; exit 1; }
	@$(MAKE) -s -j2 -o bin/image $(KUBEADM_ARTIFACTS) bin/e2e/metrics-server.tar bin/e2e/metrics-server-config \
		bin/flanneld bin/e2e/local-path-provisioner.tar bin/e2e/local-path-storage.yaml
	@[ -z "$$CLUSTER_AUTOSCALER_BIN" ] || $(call lab-image,cluster-autoscaler,/cluster-autoscaler,"$$CLUSTER_AUTOSCALER_BIN")

lab-image = bin/image -tag localhost/$(1):e2e -path $(2) -output bin/e2e/$(1).tar $(3)

bin/metrics-server: hack/tools/metrics-server/go.mod hack/tools/metrics-server/go.sum | need-go
	$(call build-tool,sigs.k8s.io/metrics-server/cmd/metrics-server)

bin/e2e/metrics-server.tar: bin/metrics-server | bin/image
	@$(call lab-image,metrics-server,/metrics-server,$<)

bin/e2e/metrics-server-config: bin/metrics-server
	@rm -rf $@
	@cp -R "$$(go -C hack/tools/metrics-server list -m -f '{{.Dir}}' sigs.k8s.io/metrics-server)/manifests/base" $@
	@chmod -R u+w $@

# Its UDP backend is written in C. The hosts have this machine's libraries.
bin/flanneld: export CGO_ENABLED := 1
bin/flanneld: hack/tools/flannel/go.mod hack/tools/flannel/go.sum | need-go
	$(call build-tool,github.com/flannel-io/flannel)

bin/local-path-provisioner: hack/tools/local-path-provisioner/go.mod hack/tools/local-path-provisioner/go.sum | need-go
	$(call build-tool,github.com/rancher/local-path-provisioner)

bin/e2e/local-path-provisioner.tar: bin/local-path-provisioner | bin/image
	@$(call lab-image,local-path-provisioner,/usr/bin/local-path-provisioner,$<)

bin/e2e/local-path-storage.yaml: bin/local-path-provisioner
	@cat "$$(go -C hack/tools/local-path-provisioner list -m -f '{{.Dir}}' github.com/rancher/local-path-provisioner)/deploy/$(@F)" >$@

KUBEADM_ARTIFACTS := $(foreach provider,bootstrap controlplane,bin/e2e/kubeadm-$(provider).tar bin/e2e/kubeadm-$(provider)-config) \
	$(patsubst %,bin/e2e/k8s-%.tar,kube-apiserver kube-controller-manager kube-scheduler etcd pause)

.PRECIOUS: bin/kubeadm-%-manager
bin/kubeadm-%-manager: $(TOOL_PINS) | need-go
	$(call build-tool,sigs.k8s.io/cluster-api/$*/kubeadm)

bin/e2e/kubeadm-%.tar: bin/kubeadm-%-manager | bin/image
	@$(call lab-image,kubeadm-$*,/manager,$<)

bin/e2e/kubeadm-%-config: bin/kubeadm-%-manager
	@rm -rf $@
	@cp -R "$$(go -C hack/tools list -f '{{.Dir}}' sigs.k8s.io/cluster-api/$*/kubeadm)/config" $@
	@chmod -R u+w $@

# These have the names that kubeadm asks for, so that it pulls nothing. conda-forge's servers need the loader.
kubeadm-image = bin/image -user 0:0 -loader -path /usr/local/bin/$(1) -output $@ -tag "$$(bin/e2e/kubernetes/kubeadm config images list \
	--kubernetes-version "$$(bin/e2e/kubernetes/kubeadm version -o short)" | grep /$(1):)" $<

bin/e2e/k8s-kube-%.tar: bin/e2e/kubernetes/kube-% test/lab/kubebin/find.go | bin/image
	@$(call kubeadm-image,kube-$*)

bin/e2e/k8s-etcd.tar: bin/etcd test/lab/kubebin/find.go | bin/image
	@$(call kubeadm-image,etcd)

bin/e2e/k8s-pause.tar: bin/e2e/idle test/lab/kubebin/find.go | bin/image
	@$(call kubeadm-image,pause)

lint: vet-e2e

.PHONY: vet-e2e
vet-e2e: need-go
	go vet -tags e2e ./test/e2e/...
	GOOS=linux go -C test/e2e/csi vet ./...

.PHONY: need-root
need-root:
	@[ "$$(id -u)" = 0 ] || { echo "This needs root, to create namespaces and mounts. See docs/development.md." >&2; exit 1; }
