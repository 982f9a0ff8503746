# MinIO's makers have withdrawn their image from Docker's default registry. This is the build that the tests use.
FROM mambaorg/micromamba:2
RUN micromamba install --yes --name base --channel conda-forge minio-server && micromamba clean --all --yes
USER root
RUN install --directory --owner "$MAMBA_USER" /data
USER $MAMBA_USER
ENTRYPOINT ["/opt/conda/bin/minio"]
CMD ["server", "/data"]
