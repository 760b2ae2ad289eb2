package dev.varve.node.management;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.config.Address;
import dev.varve.node.limit.Limit;
import dev.varve.node.limit.LimitMonitor;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ClusterPortTest {
    private static final int TIMEOUT_MS = 60_000;

    private record Connection(Socket client, Socket served) {
        void assertCarriesBytes() throws IOException {
            client.getOutputStream().write(1);
            assertThat(served.getInputStream().read()).isEqualTo(1);
            served.getOutputStream().write(2);
            assertThat(client.getInputStream().read()).isEqualTo(2);
        }

        void assertClosed() throws IOException {
            assertThat(client.getInputStream().read()).isNegative();
            assertThat(served.getInputStream().read()).isNegative();
        }
    }

    private final Limit limit = new LimitMonitor().named("connections");
    private final ClusterPort port = new ClusterPort(new Address("127.0.0.1", 0), () -> 3, limit, Optional.empty());
    private final List<Socket> sockets = new ArrayList<>();
    private ServerSocket behind;

    @BeforeEach
    void listen() throws IOException {
        behind = new ServerSocket();
        behind.bind(port.chooseTarget().resolve());
        behind.setSoTimeout(TIMEOUT_MS);
    }

    @AfterEach
    void close() throws IOException {
        port.close();
        behind.close();
        for (Socket socket : sockets) {
            socket.close();
        }
    }

    private Connection connect(String from) throws IOException {
        Socket client = new Socket("127.0.0.1", port.port(), InetAddress.getByName(from), 0);
        Socket served = behind.accept();
        client.setSoTimeout(TIMEOUT_MS);
        served.setSoTimeout(TIMEOUT_MS);
        sockets.addAll(List.of(client, served));
        return new Connection(client, served);
    }

    @Test
    void atTheLimitTheOldestSilentConnectionMakesWayAndTheLimitIsReported() throws IOException {
        Connection node = connect("127.0.0.1");
        node.assertCarriesBytes();
        Connection oldest = connect("127.0.0.1");
        Connection next = connect("127.0.0.1");
        assertThat(limit.recentEffect()).isEmpty();

        Connection newest = connect("127.0.0.1");

        oldest.assertClosed();
        for (Connection kept : List.of(node, next, newest)) {
            kept.assertCarriesBytes();
        }
        assertThat(limit.recentEffect().orElseThrow()).contains("cluster.port has 3 connections");
    }

    @Test
    void theAddressWithTheMostConnectionsPaysHoweverMuchItSends() throws IOException {
        Connection quiet = connect("127.0.0.1");
        Connection first = connect("127.0.0.2");
        first.assertCarriesBytes();
        connect("127.0.0.2").assertCarriesBytes();

        connect("127.0.0.2");

        first.assertClosed();
        quiet.assertCarriesBytes();
    }

    @Test
    void aConnectionThatEitherSideClosesFreesItsPlace() throws IOException {
        for (int round = 0; round < 4; round++) {
            Connection left = connect("127.0.0.1");
            left.client().close();
            assertThat(left.served().getInputStream().read()).isNegative();
            Connection refused = connect("127.0.0.1");
            refused.served().close();
            assertThat(refused.client().getInputStream().read()).isNegative();
        }
        assertThat(limit.recentEffect()).isEmpty();
    }
}
