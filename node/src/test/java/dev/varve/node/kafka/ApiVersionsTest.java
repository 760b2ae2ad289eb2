package dev.varve.node.kafka;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.testing.TestCluster;
import dev.varve.node.testing.Wire;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.apache.kafka.common.message.ApiVersionsRequestData;
import org.apache.kafka.common.message.ApiVersionsResponseData;
import org.apache.kafka.common.protocol.ApiKeys;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The APIs and versions that a node advertises. */
class ApiVersionsTest {
    @AutoClose
    private static final TestCluster CLUSTER = TestCluster.ofOneNode(Map.of());

    private final Wire wire = CLUSTER.connect();

    @Test
    void advertisesExactlyTheApisInTheManual() throws Exception {
        List<String> rows = Files.readAllLines(Path.of("../docs/compatibility.md")).stream()
                .filter(line -> line.matches("\\| \\w+ \\| \\d+-\\d+ \\|.*"))
                .map(line -> line.split(" \\|", -1))
                .map(cells -> cells[0] + cells[1])
                .toList();

        assertThat(wire.call(new ApiVersionsRequestData(), 0, new ApiVersionsResponseData())
                        .apiKeys())
                .map(api ->
                        "| %s %d-%d".formatted(ApiKeys.forId(api.apiKey()).name, api.minVersion(), api.maxVersion()))
                .containsExactlyInAnyOrderElementsOf(rows);
    }

    @ParameterizedTest
    @ValueSource(ints = {0, 1, 2, 3, 4, 5})
    void answersEveryVersionOfApiVersions(int version) throws IOException {
        ApiVersionsRequestData request =
                new ApiVersionsRequestData().setClientSoftwareName("wire").setClientSoftwareVersion("1");

        assertThat(wire.call(request, version, new ApiVersionsResponseData())
                        .apiKeys()
                        .find(ApiKeys.PRODUCE.id)
                        .minVersion())
                .isZero();
    }

    @Test
    void anApiVersionsFromTheFutureIsToldTheRange() throws IOException {
        wire.sendRaw(ByteBuffer.allocate(14)
                .putInt(10)
                .putShort(ApiKeys.API_VERSIONS.id)
                .putShort((short) 99)
                .putInt(1)
                .array());

        ApiVersionsResponseData response = wire.receive(0, new ApiVersionsResponseData());

        assertThat(response.errorCode()).isEqualTo(Errors.UNSUPPORTED_VERSION.code());
        assertThat(response.apiKeys().find(ApiKeys.API_VERSIONS.id).maxVersion())
                .isEqualTo((short) 5);
    }
}
