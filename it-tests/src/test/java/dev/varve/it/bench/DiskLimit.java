package dev.varve.it.bench;

import dev.varve.storage.disk.Disk;
import dev.varve.storage.disk.LocalDisk;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.SplittableRandom;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.function.ObjDoubleConsumer;
import java.util.stream.IntStream;

/** Measures the disk's own fsync throughput and latency, with no server running. */
final class DiskLimit {
    private static final int PIECE_BYTES = 256 << 10;
    private static final int PIECES_IN_A_SYNC = 4;

    private DiskLimit() {}

    static void measure(ObjDoubleConsumer<String> figures) throws Exception {
        int files = Workloads.PARTITIONS * BenchCluster.IDS.size();
        int rounds = 64;
        figures.accept(
                "Appends to 36 files at once, synced after each MiB, MB/s",
                (double) files
                        * rounds
                        * PIECES_IN_A_SYNC
                        * PIECE_BYTES
                        / 1e6
                        / seconds(files, rounds, PIECE_BYTES * PIECES_IN_A_SYNC));
        figures.accept(
                "Appends of 200 bytes to 36 files at once, each synced, appends/s",
                files * 500 / seconds(files, 500, 200));
        figures.accept("One such append alone, ms", seconds(1, 1000, 200));
        figures.accept("Creating 9,000 directories of seven small files, each directory synced, s", creating(9000, 7));
    }

    /** About what the replicas of 3,000 new partitions need. */
    private static double creating(int directories, int files) throws IOException {
        Path parent = Files.createTempDirectory("varve-bench-");
        try {
            long start = System.nanoTime();
            IntStream.range(0, directories).parallel().forEach(index -> create(parent.resolve("p-" + index), files));
            return (System.nanoTime() - start) / 1e9;
        } finally {
            BenchCluster.deleteTree(parent);
        }
    }

    private static void create(Path directory, int files) {
        Disk disk = new LocalDisk();
        try {
            disk.createDirectory(directory);
            for (int index = 0; index < files; index++) {
                disk.write(
                        directory.resolve(Integer.toString(index)),
                        ByteBuffer.allocate(index < 2 ? 0 : 100)); // Indexes begin empty.
            }
            disk.syncDirectory(directory);
            disk.syncDirectory(directory.getParent());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static double seconds(int files, int rounds, int bytes) throws Exception {
        Path directory = Files.createTempDirectory("varve-bench-");
        byte[] noise = new byte[bytes];
        new SplittableRandom().nextBytes(noise);
        ByteBuffer piece = ByteBuffer.allocateDirect(bytes).put(noise).flip();
        var threads = Executors.newFixedThreadPool(files);
        try {
            long start = System.nanoTime();
            for (var done : threads.invokeAll(IntStream.range(0, files)
                    .<Callable<Path>>mapToObj(index -> () -> append(directory.resolve(index + ".log"), piece, rounds))
                    .toList())) {
                done.get();
            }
            return (System.nanoTime() - start) / 1e9;
        } finally {
            threads.shutdown();
            BenchCluster.deleteTree(directory);
        }
    }

    private static Path append(Path path, ByteBuffer piece, int rounds) throws IOException {
        try (FileChannel file = FileChannel.open(path, StandardOpenOption.CREATE_NEW, StandardOpenOption.WRITE)) {
            for (int round = 0; round < rounds; round++) {
                for (ByteBuffer rest = piece.duplicate(); rest.hasRemaining(); ) {
                    file.write(rest);
                }
                file.force(false);
            }
        }
        return path;
    }
}
