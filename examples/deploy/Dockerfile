# From the repository's root: docker build -f examples/deploy/Dockerfile -t millrace:0.1.0 .
FROM rust:1.95-bookworm AS build
WORKDIR /src
COPY . .
RUN --mount=type=cache,target=/usr/local/cargo/registry --mount=type=cache,target=/src/target \
    cargo build --locked --release --bin millrace && cp target/release/millrace /millrace

# It has no PostgreSQL, so DATABASE_URL must be set. The build's certificates serve for TLS.
FROM debian:bookworm-slim
COPY --from=build /etc/ssl/certs/ca-certificates.crt /etc/ssl/certs/
COPY --from=build /millrace /usr/local/bin/millrace
# The cache of compiled plugins must be the user's own, so it is a folder that Millrace makes, under any mount.
ENV MILLRACE_LISTEN=0.0.0.0:8090 MILLRACE_LOG_FORMAT=json MILLRACE_CACHE_DIR=/tmp/millrace-cache
USER 10001:10001
WORKDIR /etc/millrace
EXPOSE 8090
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
    CMD ["bash", "-c", "exec 3<>/dev/tcp/127.0.0.1/8090 && printf 'GET /healthz HTTP/1.0\\r\\n\\r\\n' >&3 && grep -q '^HTTP/1.. 200' <&3"]
ENTRYPOINT ["millrace"]
CMD ["serve"]
