# Keeneye as an entrant to ReviewBench. Build the ordinary image first; see evals/README.md.
ARG KEENEYE_IMAGE=keeneye
FROM ${KEENEYE_IMAGE}
# The benchmark mounts the folder for the findings with an owner of its own choosing.
USER root
HEALTHCHECK NONE
ENTRYPOINT ["tini", "--", "keeneye", "eval", "enter", "--repo", "/work/repo"]
CMD []
