# Jobcard, with no agent and no toolchain but Python. docs/fleet.md says how to add yours.
FROM debian:12-slim AS system
# The sandbox sees only /usr, so this is the system's Python. tini reaps what sandboxes leave.
RUN apt-get update \
    && apt-get install --yes --no-install-recommends \
        bubblewrap ca-certificates git python3-venv tini \
    && rm -rf /var/lib/apt/lists/*

FROM system AS build
COPY . /source
RUN python3 -m venv /opt/jobcard \
    && /opt/jobcard/bin/pip install --no-cache-dir --constraint /source/constraints.txt /source

FROM system
RUN useradd --uid 10001 --user-group --home-dir /var/lib/jobcard jobcard \
    && install -d -o jobcard -g jobcard -m 700 /var/lib/jobcard
COPY --from=build /opt/jobcard /opt/jobcard
# A mounted volume may be open to all, so Jobcard makes a private directory in it.
ENV PATH=/opt/jobcard/bin:$PATH JOBCARD_DATA_DIR=/var/lib/jobcard/data JOBCARD_HOST=0.0.0.0
# By number, so that Kubernetes can tell that it is not root.
USER 10001:10001
EXPOSE 8000
ENTRYPOINT ["tini", "--", "jobcard"]
CMD ["serve"]
