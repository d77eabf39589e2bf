# From the repository's root: docker build -f deploy/Dockerfile .
FROM python:3.11
COPY pyproject.toml constraints.txt README.md LICENSE /src/
COPY conf /src/conf
COPY platform /src/platform
RUN pip install --no-cache-dir --constraint /src/constraints.txt '/src[tensorflow]'
