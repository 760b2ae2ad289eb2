package dev.varve.it.harness;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardCopyOption;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Stream;

/** Copies, reads and deletes directory trees. */
public final class Trees {
    private Trees() {}

    public static void delete(Path root) throws IOException {
        for (Path path : walk(root).stream().sorted(Comparator.reverseOrder()).toList()) {
            Files.delete(path);
        }
    }

    public static void copy(Path from, Path to) throws IOException {
        Files.createDirectories(to.getParent());
        for (Path path : walk(from)) {
            Files.copy(path, to.resolve(from.relativize(path)), StandardCopyOption.COPY_ATTRIBUTES);
        }
    }

    /** Every name, with the bytes of those that are files. */
    public static Map<Path, ByteBuffer> contents(Path root) throws IOException {
        Map<Path, ByteBuffer> contents = new TreeMap<>();
        for (Path path : walk(root)) {
            contents.put(path, ByteBuffer.wrap(Files.isRegularFile(path) ? Files.readAllBytes(path) : new byte[0]));
        }
        return contents;
    }

    private static List<Path> walk(Path root) throws IOException {
        try (Stream<Path> paths = Files.walk(root)) {
            return paths.toList();
        }
    }

    /** As {@code du} and a disk budget count, in whole blocks of 4 KiB. It fails if a file is deleted meanwhile. */
    public static long sizeInBlocks(Path root) throws IOException {
        long blocks = 0;
        for (Path path : walk(root)) {
            blocks += (Files.size(path) + 4095) / 4096;
        }
        return blocks * 4096;
    }
}
