#!/usr/bin/env bash
# Generates deep copies, CRDs, RBAC, the chart's copy of them and the references under docs for the source tree in the working directory.
set -euo pipefail

root="$(cd "$(dirname "$0")/.." && pwd)"
controller_gen="$root/bin/controller-gen"

"$controller_gen" object paths=./api/...
"$controller_gen" crd paths=./api/... output:crd:dir=config/crd/bases
"$controller_gen" rbac:roleName=manager-role paths=./controllers/... paths=./cmd/... output:rbac:dir=config/rbac
go -C "$root" run ./hack/manifests chart -source "$PWD"
"$root/bin/crd-ref-docs" --source-path api --config "$root/hack/docs/api/config.yaml" --templates-dir "$root/hack/docs/api" \
  --renderer markdown --log-level WARN --output-path docs/api.md
go -C "$root" run ./hack/docs -source "$PWD"
