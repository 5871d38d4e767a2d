#!/usr/bin/env bash
# Generates deep copies, CRDs and RBAC for the source tree in the working directory.
set -euo pipefail

controller_gen="$(cd "$(dirname "$0")/.." && pwd)/bin/controller-gen"

"$controller_gen" object paths=./api/...
"$controller_gen" crd paths=./api/... output:crd:dir=config/crd/bases
"$controller_gen" rbac:roleName=manager-role paths=./controllers/... paths=./cmd/... output:rbac:dir=config/rbac
