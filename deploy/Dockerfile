# From the repository's root: docker build -f deploy/Dockerfile -t headroom .
FROM node:26-trixie-slim AS build
WORKDIR /opt/headroom
COPY package.json package-lock.json ./
RUN npm ci --ignore-scripts --no-audit --no-fund
COPY . .
RUN node scripts/build.js && npm prune --omit=dev --ignore-scripts && rm -r dist/bench

FROM node:26-trixie-slim
# ssh and ipmitool are for the drivers that call them. tini reaps what command steps leave behind.
RUN apt-get update \
  && apt-get install -y --no-install-recommends ca-certificates ipmitool openssh-client tini \
  && rm -rf /var/lib/apt/lists/*
WORKDIR /opt/headroom
COPY --from=build /opt/headroom/package.json ./
COPY --from=build /opt/headroom/node_modules node_modules
COPY --from=build /opt/headroom/dist dist
RUN ln -s /opt/headroom/dist/program/app/main.js /usr/local/bin/headroom && install -d -o node -g node /data
ENV NODE_ENV=production HEADROOM_DATA=/data
USER 1000:1000
EXPOSE 7700
ENTRYPOINT ["tini", "--", "headroom"]
CMD ["up", "/site", "--host", "0.0.0.0"]
