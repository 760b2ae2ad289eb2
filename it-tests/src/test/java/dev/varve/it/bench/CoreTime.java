package dev.varve.it.bench;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Arrays;

/**
 * The time of all the machine's cores, in the ticks of {@code /proc/stat}. The kernel samples it, so it is of no use for a
 * paced load, which can fall between all the samples or on each.
 */
record CoreTime(long total, long idle) {
    static CoreTime now() throws IOException {
        long[] ticks = Arrays.stream(
                        Files.readAllLines(Path.of("/proc/stat")).get(0).split(" +", -1))
                .skip(1)
                .limit(8) // The later fields are parts of these.
                .mapToLong(Long::parseLong)
                .toArray();
        return new CoreTime(Arrays.stream(ticks).sum(), ticks[3] + ticks[4]); // Idle, and waiting for the disk.
    }

    CoreTime since(CoreTime before) {
        return new CoreTime(total - before.total, idle - before.idle);
    }

    double busyPercent() {
        return 100.0 * (total - idle) / total;
    }
}
