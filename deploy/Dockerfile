# From the repository's root: docker build -f deploy/Dockerfile -t engross .
FROM python:3.14-slim-trixie AS build
COPY . /source
RUN python -m venv /opt/engross && /opt/engross/bin/pip install --no-cache-dir /source

FROM python:3.14-slim-trixie
COPY --from=build /opt/engross /opt/engross
ENV PATH=/opt/engross/bin:$PATH
# A number, so that an orchestrator can see that it is not root. The user owns nothing in the image.
USER 10001:10001
WORKDIR /tmp
ENTRYPOINT ["engross"]
CMD ["worker"]
