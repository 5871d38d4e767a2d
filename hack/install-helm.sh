#!/usr/bin/env bash
# Installs Helm as <prefix>/bin/helm: from conda-forge, which takes seconds, or else from source.
set -euo pipefail

version="$1" prefix="$2" micromamba="$3"

if command -v "$micromamba" >/dev/null; then
  echo "Installing Helm $version from conda-forge"
  rm -rf "$prefix"
  "$micromamba" create --yes --quiet --prefix "$prefix" --override-channels --channel conda-forge "kubernetes-helm=$version"
else
  echo "Building Helm $version (minutes the first time, then cached by Go)"
  GOBIN="$prefix/bin" go install "helm.sh/helm/v${version%%.*}/cmd/helm@v$version"
fi
