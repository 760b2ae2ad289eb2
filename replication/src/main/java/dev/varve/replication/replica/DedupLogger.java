package dev.varve.replication.replica;

import java.util.concurrent.atomic.AtomicReference;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Logs a replica's problem once, however often in a row it is met, so that retries cannot fill a disk. */
final class DedupLogger {
    private static final Logger LOG = LoggerFactory.getLogger(DedupLogger.class);

    private final String partition;
    private final AtomicReference<String> last = new AtomicReference<>("");

    DedupLogger(String partition) {
        this.partition = partition;
    }

    void warn(String problem) {
        if (!problem.equals(last.getAndSet(problem))) {
            LOG.error("{} {}", partition, problem);
        }
    }
}
