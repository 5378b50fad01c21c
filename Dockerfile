FROM --platform=$BUILDPLATFORM golang:1.26 AS build
WORKDIR /src
COPY go.mod go.sum ./
RUN go mod download
COPY . .
ARG TARGETOS TARGETARCH
RUN CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH go build -trimpath -ldflags="-s -w" -o /waltide ./cmd/waltide

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /waltide /waltide
USER 65532:65532
# The default config is ./waltide.yaml.
WORKDIR /etc/waltide
EXPOSE 8321
ENTRYPOINT ["/waltide"]
CMD ["run"]
