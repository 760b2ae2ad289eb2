package dev.varve.storage.wal;

import dev.varve.storage.disk.FileRange;
import dev.varve.storage.wal.WriteAheadLog.Caller;
import dev.varve.storage.wal.WriteAheadLog.Loop;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** The write-ahead log's group commit: all the requests that arrive during one frame's fsync share the next. Thread-safe. */
final class WalWriter {
    private record Request(FileRange range, Caller caller) {}

    private final WalRing ring;
    private final Path directory;
    private final WalLimits limits;
    private final WalHost host;
    private final LoggedFiles logged;
    private final Runnable afterFrame;

    // Guarded by this. Each replica has at most one request in the queue.
    private final ArrayDeque<Request> queue = new ArrayDeque<>();
    private boolean writing;

    WalWriter(WalRing ring, Path directory, WalLimits limits, WalHost host, LoggedFiles logged, Runnable afterFrame) {
        this.ring = ring;
        this.directory = directory;
        this.limits = limits;
        this.host = host;
        this.logged = logged;
        this.afterFrame = afterFrame;
    }

    void add(FileRange range, Caller caller) {
        synchronized (this) {
            queue.addLast(new Request(range, caller));
            if (writing) {
                return;
            }
            writing = true;
        }
        caller.loop().execute(() -> host.runWriter(this::writeFrame));
    }

    /** One frame for each task, so that the host sees each fsync end. */
    private void writeFrame() {
        List<Request> group = new ArrayList<>();
        List<WalFrame.Entry> entries = new ArrayList<>();
        boolean durable = false;
        try {
            collect(group, entries);
            durable = ring.write(
                    entries,
                    host.wallClockMs(),
                    sequence -> group.forEach(request -> logged.add(request.range(), sequence)));
        } catch (IOException e) {
            host.onFailure(e);
        } finally {
            answer(group, durable);
            afterFrame.run();
            writeNextFrame();
        }
    }

    private static void answer(List<Request> group, boolean durable) {
        Map<Loop, List<Caller>> byLoop = new LinkedHashMap<>();
        for (Request request : group) {
            byLoop.computeIfAbsent(request.caller().loop(), loop -> new ArrayList<>())
                    .add(request.caller());
        }
        byLoop.forEach((loop, callers) ->
                loop.execute(() -> callers.forEach(caller -> caller.onDone().accept(durable))));
    }

    /** Takes as many requests as fit into a frame, and reads their bytes back from the page cache. */
    private void collect(List<Request> group, List<WalFrame.Entry> entries) throws IOException {
        int bytes = WalFrame.OVERHEAD_BYTES;
        for (Request request = peek(); request != null; request = peek()) {
            FileRange range = request.range();
            var entry = new WalFrame.Entry(
                    directory.relativize(range.file().path()).toString(),
                    range.from(),
                    ByteBuffer.allocate(range.length()));
            bytes += entry.sizeInBytes();
            if (bytes > limits.maxFrameBytes()) {
                return;
            }
            group.add(take());
            range.file().read(entry.bytes().duplicate(), range.from());
            range.file().requireNoFailedSync();
            entries.add(entry);
        }
    }

    private synchronized @Nullable Request peek() {
        return queue.peekFirst();
    }

    private synchronized Request take() {
        return queue.removeFirst();
    }

    private synchronized void writeNextFrame() {
        writing = !queue.isEmpty();
        if (writing) {
            host.runWriter(this::writeFrame);
        }
    }
}
