package dev.varve.replication.peer;

import dev.varve.proto.common.BootstrapRecord;
import dev.varve.proto.common.Id;
import dev.varve.proto.common.NodeInfo;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.util.concurrent.atomic.AtomicInteger;

/** What the tests of the peer link share. */
final class TestPeers {
    /** Below the range from which the kernel picks for outgoing connections. */
    private static final AtomicInteger NEXT_PORT = new AtomicInteger(19_000);

    private TestPeers() {}

    static BootstrapRecord cluster(long clusterId, int... founders) {
        BootstrapRecord.Builder record =
                BootstrapRecord.newBuilder().setClusterId(Id.newBuilder().setLow(clusterId));
        for (int founder : founders) {
            record.addVoters(NodeInfo.newBuilder().setNodeId(founder));
        }
        return record.build();
    }

    static int freePort() {
        while (true) {
            try (ServerSocket probe =
                    new ServerSocket(NEXT_PORT.getAndIncrement(), 1, InetAddress.getLoopbackAddress())) {
                return probe.getLocalPort();
            } catch (IOException taken) {
                // The next one may be free.
            }
        }
    }
}
