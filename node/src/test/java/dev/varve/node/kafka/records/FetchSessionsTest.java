package dev.varve.node.kafka.records;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.limit.Limit;
import dev.varve.node.limit.LimitMonitor;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.List;
import org.apache.kafka.common.message.FetchRequestData;
import org.junit.jupiter.api.Test;

class FetchSessionsTest {
    private final Limit limit = new LimitMonitor().named("test");
    private final FetchSessions sessions = new FetchSessions(limit);

    @Test
    void anAddressThatHasEverySessionGivesOneUpToAnother() throws UnknownHostException {
        for (int count = 0; count < 1000; count++) {
            assertThat(open(1)).isPositive();
        }
        assertThat(limit.recentEffect()).isEmpty();

        assertThat(open(1)).isZero();
        assertThat(open(2)).isPositive();
        assertThat(limit.recentEffect()).isPresent();
    }

    private int open(int host) throws UnknownHostException {
        FetchRequestData request = new FetchRequestData()
                .setSessionEpoch(0)
                .setTopics(List.of(new FetchRequestData.FetchTopic()
                        .setTopic("t")
                        .setPartitions(List.of(new FetchRequestData.FetchPartition()))));
        return sessions.plan(request, (short) 12, InetAddress.getByAddress(new byte[] {127, 0, 0, (byte) host}))
                .sessionId();
    }
}
