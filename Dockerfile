# The full image has the compiler that better-sqlite3 needs where it has no prebuilt binary.
FROM node:24-bookworm AS build
WORKDIR /opt/firebreak
COPY . .
RUN npm ci
# Of the development packages, only the connectors' optional clients stay, at their locked versions.
RUN npm pkg delete devDependencies peerDependencies peerDependenciesMeta \
  && npm pkg set 'dependencies.iovalkey=*' 'dependencies.@aws-sdk/client-s3=*' 'dependencies.@kubernetes/client-node=*' \
  && npm prune --ignore-scripts

FROM node:24-bookworm-slim
# Temporal's client trusts the system's certificates, and `serve` finds a stray dev server with ps.
RUN apt-get update \
  && apt-get install --yes --no-install-recommends ca-certificates procps \
  && rm -rf /var/lib/apt/lists/*
WORKDIR /opt/firebreak
COPY --from=build /opt/firebreak/package.json ./
COPY --from=build /opt/firebreak/node_modules node_modules
COPY --from=build /opt/firebreak/dist dist
COPY src/pods/time src/pods/time
COPY runbooks runbooks
COPY scenarios scenarios
COPY examples examples
COPY templates templates
RUN ln -s /opt/firebreak/dist/src/cli/main.js /usr/local/bin/firebreak \
  && install -d -o node -g node /project \
  && install -d -o node -g node -m 0700 /project/.firebreak

# The user `node`, by number, so that Kubernetes can tell that it is not root.
USER 1000:1000
WORKDIR /project
EXPOSE 7117
HEALTHCHECK --interval=10s --timeout=5s --start-period=60s \
  CMD ["node", "-e", "fetch('http://127.0.0.1:7117/healthz').then(({ ok }) => process.exit(ok ? 0 : 1))"]
ENTRYPOINT ["firebreak"]
CMD ["serve", "--host", "0.0.0.0"]
