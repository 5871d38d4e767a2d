# make image needs no container engine, and is how releases are built. This is for those who build with one:
#
#   docker buildx build --platform linux/amd64,linux/arm64 --build-arg VERSION=v0.1.0 .

# The compiler runs natively and cross-compiles, so no emulator is needed.
FROM --platform=$BUILDPLATFORM docker.io/library/golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETARCH
ARG VERSION
RUN --mount=type=cache,target=/root/.cache/go-build \
    CGO_ENABLED=0 GOOS=linux GOARCH=$TARGETARCH go build -trimpath -buildvcs=false \
    -ldflags "-s -w -X github.com/powerhost-dev/cluster-api-provider-powerhost/internal/version.version=$VERSION" \
    -o /manager ./cmd/manager

FROM scratch
ARG VERSION
LABEL org.opencontainers.image.source=https://github.com/powerhost-dev/cluster-api-provider-powerhost \
      org.opencontainers.image.licenses=Apache-2.0 \
      org.opencontainers.image.version=$VERSION
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /manager /manager
USER 65532:65532
ENTRYPOINT ["/manager"]
