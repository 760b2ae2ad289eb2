package dev.varve.it.jmh;

import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.SplittableRandom;
import java.util.stream.Stream;
import org.apache.kafka.common.compress.Compression;
import org.apache.kafka.common.record.internal.MemoryRecords;
import org.apache.kafka.common.record.internal.SimpleRecord;

/** The operations that the three compared logs share. Closing one syncs nothing, like a kill of its process. */
interface Store extends Closeable {
    /** Checks a producer's batch, gives it offsets, and writes it with no fsync. */
    void append(ByteBuffer batch) throws Exception;

    /** The size of the batch that holds an offset. */
    int find(long offset) throws IOException;

    /** Syncs, and lets the next recovery begin here. */
    void checkpoint() throws IOException;

    /** Opens the files again, as after a crash, and returns the end offset. */
    long recover() throws IOException;

    static Store open(String name, Path parent, int segmentBytes) throws IOException {
        Path directory = parent.resolve("bench-0");
        return switch (name) {
            case "varve" -> new VarveStore(directory, segmentBytes);
            case "kafka" -> new KafkaStore(directory, segmentBytes);
            case "file" -> new BareFile(directory);
            default -> throw new IllegalArgumentException("there is no store " + name);
        };
    }

    static ByteBuffer batchOf(int records, int valueBytes) {
        SimpleRecord[] all = new SimpleRecord[records];
        for (int index = 0; index < records; index++) {
            byte[] value = new byte[valueBytes];
            new SplittableRandom(index).nextBytes(value);
            all[index] = new SimpleRecord(System.currentTimeMillis(), value);
        }
        return MemoryRecords.withRecords(Compression.NONE, all).buffer();
    }

    static void deleteTree(Path root) throws IOException {
        try (Stream<Path> all = Files.walk(root)) {
            for (Path path : all.sorted(Comparator.reverseOrder()).toList()) {
                Files.delete(path);
            }
        }
    }
}
