# A small image that runs as nobody and takes blackbox_exporter's arguments.
#
#   docker build -t axle .
#   docker run -p 9115:9115 -v "$PWD/axle.yml:/etc/axle/axle.yml:ro" -v axle:/var/lib/axle axle
ARG GO_IMAGE=docker.io/library/golang:1.26

FROM --platform=$BUILDPLATFORM $GO_IMAGE AS build
ARG TARGETOS
ARG TARGETARCH
ENV CGO_ENABLED=0 GOOS=$TARGETOS GOARCH=$TARGETARCH
WORKDIR /src
COPY . .
RUN ["/usr/local/go/bin/go", "build", "-trimpath", "-ldflags=-s -w", "-o", "/axle", "./cmd/axle"]
# An empty folder for the store, since the final image has no program that could make one.
WORKDIR /state

FROM scratch
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /axle /bin/axle
COPY --from=build --chown=65534:65534 /state /var/lib/axle
COPY LICENSE /
COPY deploy/modules.yml /etc/axle/axle.yml
# The Helm chart of blackbox_exporter names this file when it has no configuration of its own.
COPY deploy/modules.yml /etc/blackbox_exporter/config.yml
# --web.listen-address takes the place of this.
ENV AXLE_WEB_LISTEN_ADDRESS=:9115
# The targets' health and history are kept here, unless --storage.path says otherwise.
ENV STATE_DIRECTORY=/var/lib/axle
VOLUME /var/lib/axle
USER 65534:65534
EXPOSE 9115
ENTRYPOINT ["/bin/axle"]
CMD ["--config.file=/etc/axle/axle.yml"]
