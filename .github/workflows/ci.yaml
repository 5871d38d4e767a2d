name: CI

on:
  push:
    branches: [main]
  pull_request:
  workflow_call:

permissions:
  contents: read

jobs:
  check:
    name: make ${{ matrix.targets }}
    runs-on: ubuntu-24.04
    timeout-minutes: 75
    strategy:
      fail-fast: false
      matrix:
        targets: [verify lint vuln, test, test-release test-lab, test-race test-chaos]
    steps:
    - uses: actions/checkout@v5
      with:
        persist-credentials: false
    - uses: actions/setup-go@v6
      with:
        # With go-version-file it would take the first patch release, which go.mod names.
        go-version: "1.26"
        cache-dependency-path: "**/go.sum"
    - run: sudo apt-get update && sudo apt-get install --yes --no-install-recommends ipmitool openipmi prometheus
    - run: make ${{ matrix.targets }}
      env:
        POWERHOST_REQUIRE_IPMI: "1"
        POWERHOST_REQUIRE_PROMETHEUS: "1"

  e2e:
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    steps:
    - uses: actions/checkout@v5
      with:
        persist-credentials: false
    - uses: actions/setup-go@v6
      with:
        go-version: "1.26"
        cache-dependency-path: "**/go.sum"
    # The runner's Docker brings containerd and runc, in a package that conflicts with Ubuntu's.
    - name: Install what the lab's hosts run
      run: |
        sudo apt-get update
        sudo apt-get install --yes --no-install-recommends busybox-static containernetworking-plugins debian-archive-keyring iproute2 ipmitool iptables \
          mmdebstrap nftables openipmi openssh-server prometheus qemu-system-x86 qemu-utils
        sudo modprobe br_netfilter
    - name: Take cluster-autoscaler out of the image that the release names
      run: |
        image="$(grep --only-matching 'registry\.k8s\.io/[^}]*' templates/cluster-autoscaler.yaml)"
        docker cp "$(docker create "$image"):/cluster-autoscaler" "$RUNNER_TEMP/cluster-autoscaler"
    - run: sudo env "PATH=$PATH" POWERHOST_REQUIRE_PROMETHEUS=1 make e2e CLUSTER_AUTOSCALER_BIN="$RUNNER_TEMP/cluster-autoscaler"

  image:
    strategy:
      fail-fast: false
      matrix:
        runner: [ubuntu-24.04, ubuntu-24.04-arm]
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 30
    steps:
    - uses: actions/checkout@v5
      with:
        persist-credentials: false
    - uses: actions/setup-go@v6
      with:
        go-version: "1.26"
        cache-dependency-path: "**/go.sum"
    - name: Run the image of make image
      run: |
        make image IMAGE=localhost/manager VERSION=v0.0.0-make
        docker load --input out/image-*.tar
        test "$(docker run --rm --read-only localhost/manager:v0.0.0-make --version)" = v0.0.0-make
    - name: Run the image of the Dockerfile
      run: |
        docker build --build-arg VERSION=v0.0.0-docker --tag localhost/manager:v0.0.0-docker .
        test "$(docker run --rm --read-only localhost/manager:v0.0.0-docker --version)" = v0.0.0-docker
