package dev.varve.replication.replica;

import java.util.concurrent.atomic.AtomicReference;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs a replica's problem once, however often in a row it is met, so that retries cannot fill a disk. */
final class Complaints {
    private static final Logger LOG = LoggerFactory.getLogger(Complaints.class);

    private final String partition;
    private final AtomicReference<String> last = new AtomicReference<>("");

    Complaints(String partition) {
        this.partition = partition;
    }

    void add(String problem) {
        if (!problem.equals(last.getAndSet(problem))) {
            LOG.error("{} {}", partition, problem);
        }
    }
}
