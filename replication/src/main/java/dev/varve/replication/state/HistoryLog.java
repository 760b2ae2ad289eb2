package dev.varve.replication.state;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toSet;

import dev.varve.proto.common.Id;
import dev.varve.proto.common.PartitionRef;
import dev.varve.proto.history.HistoryEvent;
import dev.varve.replication.Protos;
import dev.varve.replication.raft.DiskSpaceLevel;
import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.DiskFile;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.UUID;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.function.LongSupplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The history of all replicas in one data directory. It is one file, so that a thousand elections share one write, and so that a
 * replica's history outlives its own directory. Nothing waits for it, and a failure to write it harms nothing else. Thread-safe.
 */
public final class HistoryLog {
    public static final String FILE_NAME = "varve.history";

    /** Of each replica, once for its rolls, deletions and compactions and once for all else, so that those do not push out these. */
    public static final int KEPT_EVENTS = 100;

    private static final Logger LOG = LoggerFactory.getLogger(HistoryLog.class);
    private static final int MAX_PENDING = 20_000;
    private static final long SLACK_BYTES = 32 << 10;

    /** How long the events of a replica that is no longer here are kept. */
    private static final long GONE_MS = 86_400_000;

    private record Ring(PartitionRef partition, boolean routine) {
        static Ring of(HistoryEvent event) {
            return new Ring(event.getPartition(), event.hasRolled() || event.hasDeleted() || event.hasCompacted());
        }
    }

    private final HistoryFile file;
    private final StateLog stateLog;
    private final DiskSpaceGuard space;
    private final Executor writer;
    private final LongSupplier clock;
    private final ArrayDeque<HistoryEvent> pending = new ArrayDeque<>();
    private final Object fileLock = new Object();
    private boolean scheduled;

    /** Where the events that count end. What a failed write has left beyond that is cut, and written again. */
    private long length = Long.MAX_VALUE;

    private boolean checked;

    private long rewriteAtLength = SLACK_BYTES;

    /** {@code clock} is the wall clock without any injected skew, so that the nodes' events can be put in order. */
    public HistoryLog(
            Disk disk, Path directory, StateLog stateLog, DiskSpaceGuard space, Executor writer, LongSupplier clock) {
        this.file = new HistoryFile(disk, directory.resolve(FILE_NAME));
        this.stateLog = stateLog;
        this.space = space;
        this.writer = writer;
        this.clock = clock;
    }

    public long nowMs() {
        return clock.getAsLong();
    }

    /** It never waits for the disk. While that takes nothing, the oldest unwritten events give way. */
    public void add(HistoryEvent.Builder event) {
        synchronized (pending) {
            if (pending.size() >= MAX_PENDING) {
                pending.removeFirst();
            }
            pending.addLast(event.setAtMs(nowMs()).build());
            if (scheduled) {
                return;
            }
            scheduled = true;
        }
        try {
            writer.execute(this::flush);
        } catch (RejectedExecutionException stopping) {
            // The node flushes once more as it closes.
        }
    }

    /** Writes what is pending. It blocks. */
    public void flush() {
        synchronized (fileLock) {
            List<HistoryEvent> events;
            synchronized (pending) {
                scheduled = false;
                if (pending.isEmpty() || space.spaceLevel() != DiskSpaceLevel.OK) {
                    return;
                }
                events = List.copyOf(pending);
                pending.clear();
            }
            try {
                append(events);
            } catch (IOException e) {
                LOG.debug("{} cannot be written", file.path(), e);
                checked = false;
                // A disk that fails for a while must not hide what happened meanwhile.
                synchronized (pending) {
                    for (int at = events.size() - 1; at >= 0 && pending.size() < MAX_PENDING; at--) {
                        pending.addFirst(events.get(at));
                    }
                }
            }
        }
    }

    private void append(List<HistoryEvent> events) throws IOException {
        boolean unchecked = !checked;
        length = unchecked ? file.forEach(length, event -> {}) : length;
        try (DiskFile target =
                length == 0 ? file.disk().create(file.path()) : file.disk().open(file.path())) {
            if (unchecked) {
                target.truncate(length);
            }
            long end = HistoryFile.write(target, length, events);
            // Rolls alone are not worth an fsync: the segments tell of them too.
            if (unchecked || !events.stream().allMatch(event -> Ring.of(event).routine())) {
                target.sync();
            }
            if (unchecked) {
                file.disk().syncDirectory(requireNonNull(file.path().getParent()));
            }
            length = end;
            checked = true;
        }
        if (length > rewriteAtLength) {
            rewriteAtLength = 2 * length;
            dropOldEvents();
        }
    }

    private void dropOldEvents() {
        Set<PartitionRef> present = stateLog.replicas().stream()
                .map(replica -> Protos.toProto(replica.partition()))
                .collect(toSet());
        long goneBeforeMs = nowMs() - GONE_MS;
        Map<Ring, Integer> left = new HashMap<>();
        try {
            file.forEach(length, event -> left.merge(Ring.of(event), 1, Integer::sum));
            length = file.rewrite(event -> left.merge(Ring.of(event), -1, Integer::sum) < KEPT_EVENTS
                    && (event.getAtMs() > goneBeforeMs || present.contains(event.getPartition())));
            rewriteAtLength = 2 * length + SLACK_BYTES;
        } catch (IOException e) {
            LOG.debug("{} cannot be shortened", file.path(), e);
            checked = false;
        }
    }

    /** The latest events of these partitions and of the node's faults, oldest first and at most {@code limit}. It blocks. */
    public List<HistoryEvent> read(UUID topicId, Set<Integer> partitions, int limit) throws IOException {
        Id topic = Protos.toProto(topicId);
        ArrayDeque<HistoryEvent> found = new ArrayDeque<>();
        HistoryFile.Visitor collect = event -> {
            if (!event.hasPartition()
                    || (event.getPartition().getTopicId().equals(topic)
                            && partitions.contains(event.getPartition().getIndex()))) {
                found.addLast(event);
                if (found.size() > limit) {
                    found.removeFirst();
                }
            }
        };
        synchronized (fileLock) {
            file.forEach(length, collect);
            List<HistoryEvent> unwritten;
            synchronized (pending) {
                unwritten = List.copyOf(pending);
            }
            for (HistoryEvent event : unwritten) {
                collect.visit(event);
            }
        }
        // The file holds more between two rewrites, and the answer must not depend on when the last was.
        Map<Ring, Integer> left = new HashMap<>();
        found.forEach(event -> left.merge(Ring.of(event), 1, Integer::sum));
        List<HistoryEvent> latest = new ArrayList<>();
        for (HistoryEvent event : found) {
            if (left.merge(Ring.of(event), -1, Integer::sum) < KEPT_EVENTS) {
                latest.add(event);
            }
        }
        return latest;
    }
}
