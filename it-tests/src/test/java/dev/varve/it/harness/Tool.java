package dev.varve.it.harness;

import static org.assertj.core.api.Assertions.assertThat;

import com.fasterxml.jackson.databind.JsonNode;
import com.fasterxml.jackson.databind.ObjectMapper;
import java.io.IOException;
import java.util.stream.Stream;

/** Runs one of Varve's tools with {@code --json}. */
public final class Tool {
    private static final ObjectMapper JSON = new ObjectMapper();

    private Tool() {}

    public static JsonNode json(int status, Object... arguments) throws IOException {
        Processes.Result result = Commands.varve(
                Stream.concat(Stream.of(arguments), Stream.of("--json")).toArray());
        assertThat(result.status()).as(result.output() + result.errors()).isEqualTo(status);
        return JSON.readTree(result.output());
    }

    /** What a live tool says of a topic's first partition, through one node. */
    public static JsonNode partition(Server through, int status, Object... arguments) throws IOException {
        return json(
                        status,
                        Stream.concat(Stream.of(arguments), Stream.of("--bootstrap-server", through.address()))
                                .toArray())
                .at("/partitions/0");
    }
}
