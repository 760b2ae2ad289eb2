package dev.varve.it.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/**
 * The time of all the machine's cores, in the ticks of {@code /proc/stat}. The kernel measures idle time but only samples
 * busy time, and a steady load can fall between all its samples. So the total comes from the clock.
 */
record CoreTime(long total, long idle) {
    private static final long TICK_NANOS = 10_000_000;

    static CoreTime now() throws IOException {
        List<String> lines = Files.readAllLines(Path.of("/proc/stat"));
        long cores = lines.stream().filter(line -> line.matches("cpu[0-9].*")).count();
        String[] ticks = lines.get(0).split(" +", -1);
        return new CoreTime(
                System.nanoTime() / TICK_NANOS * cores,
                Long.parseLong(ticks[4]) + Long.parseLong(ticks[5])); // Idle, and waiting for the disk.
    }

    CoreTime since(CoreTime before) {
        return new CoreTime(total - before.total, idle - before.idle);
    }

    double busyPercent() {
        return 100.0 * (total - idle) / total;
    }
}
