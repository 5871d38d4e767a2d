#!/usr/bin/env bash
# Fails if a generated file is stale, missing or left over. It generates into a copy,
# so it needs no git and leaves uncommitted work alone.
set -euo pipefail

root="$(cd "$(dirname "$0")/.." && pwd)"
copy="$(mktemp -d)"
trap 'rm -rf "$copy"' EXIT

cd "$root"
cp -R go.mod go.sum api charts cmd config controllers docs internal "$copy"

cd "$copy"
rm -rf config/crd/bases config/rbac/role.yaml charts/powerhost/templates/generated docs/api.md docs/cli.md
find api -name 'zz_generated.*' -delete
"$root/hack/generate.sh"

if ! { diff -ru "$root/api" api && diff -ru "$root/config" config && diff -ru "$root/charts" charts && diff -ru "$root/docs" docs; }; then
  echo "Generated files are out of date. Run 'make generate', and delete any that it no longer writes." >&2
  exit 1
fi
