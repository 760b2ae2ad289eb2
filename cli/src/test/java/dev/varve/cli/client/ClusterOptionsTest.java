package dev.varve.cli.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.concurrent.FutureTask;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import picocli.CommandLine;

class ClusterOptionsTest {
    @TempDir
    Path directory;

    private ClusterOptions optionsFor(ServerSocket node, String settings) throws IOException {
        Path file = Files.writeString(directory.resolve("client"), settings);
        return CommandLine.populateCommand(
                new ClusterOptions(),
                "--bootstrap-server=127.0.0.1:" + node.getLocalPort(),
                "--command-config=" + file);
    }

    @Test
    void aSlowNodeIsAskedAgainWithMoreTime() throws Exception {
        try (ServerSocket node = new ServerSocket(0, 4, InetAddress.getLoopbackAddress())) {
            var found = new FutureTask<>(optionsFor(node, "default.api.timeout.ms=60000")::reachableNode);
            new Thread(found).start();
            node.setSoTimeout(60_000);
            try (Socket unanswered = node.accept();
                    Socket second = node.accept()) {
                second.getOutputStream()
                        .write(ByteBuffer.allocate(10)
                                .putShort(8, Errors.ILLEGAL_SASL_STATE.code())
                                .array());

                assertThat(found.get().port()).isEqualTo(unanswered.getLocalPort());
            }
        }
    }

    @Test
    void aNodeThatTakesConnectionsAndNeverAnswersIsNotSaidToBeMissing() throws IOException {
        try (ServerSocket node = new ServerSocket(0, 4, InetAddress.getLoopbackAddress())) {
            assertThatThrownBy(optionsFor(node, "default.api.timeout.ms=100")::reachableNode)
                    .hasMessageContaining("did not answer in time")
                    .hasMessageNotContaining("start one");
        }
    }
}
