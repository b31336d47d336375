# From the repository's root: docker build --file deploy/Dockerfile --tag passdown .
FROM python:3.11-slim AS build

RUN python -m venv /opt/passdown
WORKDIR /source
# The pinned dependencies come first, so that a change to the code reuses their layer.
COPY requirements/runtime.txt requirements/
RUN /opt/passdown/bin/pip install --no-cache-dir --requirement requirements/runtime.txt
COPY LICENSE README.md pyproject.toml ./
COPY shared/passdown shared/passdown
COPY worker/passdown_worker worker/passdown_worker
RUN /opt/passdown/bin/pip install --no-cache-dir --no-deps . && /opt/passdown/bin/pip check

FROM python:3.11-slim

RUN useradd --uid 10001 --user-group --create-home passdown
COPY --from=build /opt/passdown /opt/passdown
ENV PATH=/opt/passdown/bin:$PATH PYTHONUNBUFFERED=1
# A number, so that Kubernetes can check that it is not root.
USER 10001:10001
WORKDIR /home/passdown
EXPOSE 8000
CMD ["passdown", "worker"]
