# From the repository's root: docker build -f deploy/docker/Dockerfile -t reckon .
FROM rust:1.95-bookworm AS build
WORKDIR /source
COPY . .
RUN cargo build --release --locked

FROM debian:bookworm-slim
# The built-in delivery runner also needs git and chromium; add them here if you use it.
# hadolint ignore=DL3008
RUN apt-get update \
    && apt-get install -y --no-install-recommends ca-certificates \
    && rm -rf /var/lib/apt/lists/* \
    && useradd --uid 10001 --create-home --home-dir /workspace reckon
COPY --from=build /source/target/release/reckon /usr/local/bin/reckon
USER 10001
WORKDIR /workspace
VOLUME /workspace
EXPOSE 8650
ENTRYPOINT ["reckon"]
CMD ["serve", "--listen", "0.0.0.0:8650", "--log-json"]
