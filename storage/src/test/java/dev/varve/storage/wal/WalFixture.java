package dev.varve.storage.wal;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.storage.disk.CachedFile;
import dev.varve.storage.disk.FileCache;
import dev.varve.storage.disk.FileRange;
import dev.varve.storage.simulator.SimulatedDisk;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.SplittableRandom;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/** A write-ahead log on a simulated disk, with a host whose tasks run when the test says. */
final class WalFixture implements WalHost {
    static final WalLimits TINY = new WalLimits(1024, 900, 2048, 4096, 16_384, 1000, 50, true);
    static final Path LOG = SimulatedDisk.ROOT.resolve(WriteAheadLog.FILE_NAME);

    final SimulatedDisk disk;
    /** What each file must begin with, whatever happens. */
    final Map<Path, String> acknowledged = new TreeMap<>();

    final List<IOException> failures = new ArrayList<>();
    long nowMs;
    boolean upkeepIsSlow;
    boolean damaged;
    int frames;
    int handedBack;
    WriteAheadLog wal;
    FileCache files;

    private final WalLimits limits;
    private final ArrayDeque<Runnable> tasks = new ArrayDeque<>();
    private final List<Runnable> timers = new ArrayList<>();
    private final Map<Path, CachedFile> handles = new HashMap<>();
    private long storedId;
    private long lastId;

    WalFixture(long seed, WalLimits limits) throws IOException {
        this.limits = limits;
        disk = new SimulatedDisk(new SplittableRandom(seed));
        disk.clock = () -> nowMs;
        open();
    }

    /** With these empty segments, and a ring that takes the next write. */
    static WalFixture inUse(long seed, Path... segments) throws IOException {
        WalFixture fixture = new WalFixture(seed, TINY);
        for (Path segment : segments) {
            fixture.create(segment);
        }
        fixture.append(segments[0], "");
        fixture.runTasks();
        return fixture;
    }

    static Path segment(int partition) {
        return SimulatedDisk.ROOT.resolve("orders-" + partition).resolve("0.log");
    }

    void open() throws IOException {
        tasks.clear();
        timers.clear();
        handles.clear();
        wal = WriteAheadLog.open(disk, SimulatedDisk.ROOT, limits, this);
        wal.enable();
        files = new FileCache(wal.guardedDisk(), 100);
        runTasks();
    }

    void create(Path segment) throws IOException {
        disk.createDirectory(segment.getParent());
        files.disk().create(segment).close();
        disk.syncDirectory(segment.getParent());
        disk.syncDirectory(SimulatedDisk.ROOT);
    }

    CachedFile handle(Path segment) {
        return handles.computeIfAbsent(segment, files::file);
    }

    /** As a replica does: what the log does not take is synced in place. Returns whether it was taken. */
    boolean append(Path segment, String text) throws IOException {
        int from = (int) disk.size(segment);
        handle(segment).write(UTF_8.encode(text), from);
        String content = read(segment);
        Consumer<Boolean> onDone = durable -> {
            try {
                if (!durable) {
                    handedBack++;
                    handle(segment).sync();
                }
                acknowledged.put(segment, content);
            } catch (IOException e) {
                failures.add(e);
            }
        };
        boolean taken = wal.offer(
                new FileRange(handle(segment), from, content.length()), new WriteAheadLog.Caller(tasks::add, onDone));
        if (!taken) {
            onDone.accept(false);
        }
        return taken;
    }

    void runTasks() {
        while (!tasks.isEmpty()) {
            tasks.removeFirst().run();
        }
    }

    void runTimers() {
        tasks.addAll(timers);
        timers.clear();
        runTasks();
    }

    void loseAllUnsynced() {
        disk.dropUnsynced();
        disk.cutPower();
    }

    String read(Path file) throws IOException {
        return ISO_8859_1.decode(disk.readAll(file)).toString();
    }

    void assertNothingIsLost() throws IOException {
        for (Map.Entry<Path, String> each : acknowledged.entrySet()) {
            assertThat(read(each.getKey())).startsWith(each.getValue());
        }
    }

    @Override
    public long storedId() {
        return storedId;
    }

    @Override
    public CompletableFuture<Void> storeId(long id) {
        storedId = id;
        return CompletableFuture.completedFuture(null);
    }

    @Override
    public void onDamaged() {
        damaged = true;
    }

    @Override
    public long newId() {
        return ++lastId;
    }

    @Override
    public long roomBytes() {
        return Long.MAX_VALUE;
    }

    @Override
    public long monotonicMs() {
        return nowMs;
    }

    @Override
    public long wallClockMs() {
        return nowMs;
    }

    @Override
    public void runWriter(Runnable task) {
        frames++;
        tasks.add(task);
    }

    @Override
    public void runInBackground(long delayMs, Runnable task) {
        (delayMs == 0 && !upkeepIsSlow ? tasks : timers).add(task);
    }

    @Override
    public void onFailure(IOException failure) {
        failures.add(failure);
    }
}
