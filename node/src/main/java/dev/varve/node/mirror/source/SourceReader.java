package dev.varve.node.mirror.source;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.varve.storage.copy.SourceRead;
import java.io.IOException;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Reads one partition at a time, blocking, and outlasts a failover at the source. Not thread-safe. */
public final class SourceReader implements AutoCloseable {

    private static final int READ_BYTES = 4 << 20;
    private static final long RETRY_MS = 200;

    private final SourceClient client;
    private final String clusterId;
    private final long patienceMs;
    private @Nullable SourceLeaders leaders;
    private String topic = "";

    /** It refuses to read from any other cluster than that. */
    public SourceReader(Map<String, Object> settings, String clusterId, long patienceMs) throws IOException {
        this.client = new SourceClient(settings);
        this.clusterId = clusterId;
        this.patienceMs = patienceMs;
    }

    /** From an offset, or from the log start if that is higher. */
    public SourceRead read(SourcePartition partition, long offset) throws IOException {
        return fetch(partition, offset, READ_BYTES).read();
    }

    public boolean startsInOldFormat(SourcePartition partition, long logStart) throws IOException {
        return fetch(partition, logStart, 1).startsInOldFormat();
    }

    private SourceClient.Fetched fetch(SourcePartition partition, long offset, int maxBytes) throws IOException {
        for (long beganNanos = System.nanoTime(); ; client.poll(RETRY_MS)) {
            try {
                return attempt(partition, offset, maxBytes);
            } catch (IOException e) {
                leaders = null;
                if (e instanceof SourceClient.LoginException
                        || NANOSECONDS.toMillis(System.nanoTime() - beganNanos) >= patienceMs) {
                    throw new IOException("%s cannot be read: %s".formatted(partition, e.getMessage()), e);
                }
            }
        }
    }

    private SourceClient.Fetched attempt(SourcePartition partition, long offset, int maxBytes) throws IOException {
        if (leaders == null || !topic.equals(partition.topic())) {
            topic = partition.topic();
            leaders = client.leaders(List.of(topic)).requireCluster(clusterId);
        }
        SourceLeaders.Leader leader = leaders.of(partition);
        var wanted = new SourceClient.Wanted(partition, leader.epoch(), offset);
        client.awaitReady(leader.node());
        SourceClient.Fetched fetched =
                requireNonNull(client.await(client.fetch(leader.node(), List.of(wanted), maxBytes, 0))
                        .get(wanted));
        if (!fetched.isOutOfRange()) {
            fetched.requireNoError();
            return fetched;
        }
        client.awaitReady(leader.node());
        long start =
                client.await(client.logStarts(leader.node(), List.of(wanted))).getOrDefault(wanted, offset);
        if (start <= offset) {
            throw new IOException("its log ends before offset " + offset);
        }
        return attempt(partition, start, maxBytes);
    }

    @Override
    public void close() {
        client.close();
    }
}
