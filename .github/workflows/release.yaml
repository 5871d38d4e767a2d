name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

jobs:
  ci:
    uses: ./.github/workflows/ci.yaml

  publish:
    needs: ci
    runs-on: ubuntu-24.04
    # The plugin is compiled six times, and the manager twice.
    timeout-minutes: 75
    permissions:
      contents: write
      packages: write
    env:
      VERSION: ${{ github.ref_name }}
      PROJECT_URL: ${{ github.server_url }}/${{ github.repository }}
    steps:
    - uses: actions/checkout@v5
      with:
        persist-credentials: false
    - uses: actions/setup-go@v6
      with:
        go-version: "1.26"
        # What is published is built from the source alone.
        cache: false
    - name: Name the image after the repository
      run: echo "IMAGE=ghcr.io/${GITHUB_REPOSITORY,,}" >>"$GITHUB_ENV"
    # First, because it refuses a version that metadata.yaml does not know.
    - run: make release chart
    - name: Push the image
      env:
        TOKEN: ${{ github.token }}
      run: |
        docker login ghcr.io --username "$GITHUB_ACTOR" --password-stdin <<<"$TOKEN"
        make image-push
    - name: Draft the release
      env:
        GH_TOKEN: ${{ github.token }}
      run: |
        flags=(--repo "$GITHUB_REPOSITORY" --verify-tag --draft --generate-notes)
        if [[ "$VERSION" == *-* ]]; then
          flags+=(--prerelease)
        fi
        gh release create "$VERSION" "${flags[@]}" "out/infrastructure-powerhost/$VERSION"/* "out/plugin/$VERSION"/* out/powerhost-*.tgz
