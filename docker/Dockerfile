# Build it from the repository's root: docker build -f docker/Dockerfile -t varve .
FROM maven:3.9-eclipse-temurin-17 AS build
WORKDIR /src
COPY . .
RUN mvn -B -q -Dlauncher -pl cli -am package \
 && mkdir -p /opt/varve/lib \
 && cp -r cli/target/launcher/varve.jar cli/target/launcher/deps /opt/varve/lib/ \
 && cp -r bin docker LICENSE /opt/varve/

FROM eclipse-temurin:17-jre
RUN useradd --system --uid 10001 --home-dir /var/lib/varve --create-home varve
COPY --from=build /opt/varve /opt/varve
ENV PATH=/opt/varve/bin:$PATH
USER 10001
# Without KAFKA_LOG_DIRS, the data goes into varve-data here.
WORKDIR /var/lib/varve
VOLUME /var/lib/varve
EXPOSE 9092
CMD ["/opt/varve/docker/entrypoint"]
