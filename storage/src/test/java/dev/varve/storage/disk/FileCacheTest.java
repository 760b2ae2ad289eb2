package dev.varve.storage.disk;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import dev.varve.storage.simulator.SimulatedDisk;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class FileCacheTest {
    private final SimulatedDisk disk = new SimulatedDisk(new SplittableRandom(1));
    private final FileCache cache = new FileCache(disk, 10);

    @Test
    void aFullCacheClosesSyncedFilesFirst() throws IOException {
        CachedFile unsynced = written("unsynced");
        for (int i = 0; i < 20; i++) {
            written("synced-" + i).sync();
        }
        assertThat(disk.openFiles()).isEqualTo(10);

        // A read that had to open it again would find no such name.
        disk.delete(unsynced.path());
        ByteBuffer read = ByteBuffer.allocate(1);
        unsynced.read(read, 0);
        assertThat(read.array()).containsExactly(7);
    }

    @Test
    void aCacheFullOfUnsyncedFilesSyncsTheOneThatItClosesAndKeepsTheErrorForItsOwner() throws IOException {
        CachedFile oldest = written("oldest");
        disk.failSyncs(true);
        for (int i = 0; i < 10; i++) {
            written("unsynced-" + i);
        }
        disk.failSyncs(false);

        assertThat(disk.openFiles()).isEqualTo(10);
        assertThatThrownBy(oldest::sync).hasMessageContaining("Input/output error");
    }

    @Test
    void aMappedFileThatAnotherProgramTruncatesIsReadAsFarAsItGoes(@TempDir Path directory) throws IOException {
        Path path = Files.write(directory.resolve("index"), new byte[1 << 16]);
        try (CachedFile file = new FileCache(new LocalDisk(), 1).file(path)) {
            assertThat(file.<Byte>readMapped(1 << 16, bytes -> bytes.get(bytes.limit() - 1)))
                    .isZero();

            Files.write(path, new byte[] {1, 2, 3});

            assertThat(file.<Byte>readMapped(1 << 16, bytes -> bytes.get(bytes.limit() - 1)))
                    .isEqualTo((byte) 3);
        }
    }

    private CachedFile written(String name) throws IOException {
        Path path = SimulatedDisk.ROOT.resolve(name);
        disk.create(path).close();
        CachedFile file = cache.file(path);
        file.write(ByteBuffer.wrap(new byte[] {7}), 0);
        return file;
    }

    @Test
    void anUnusedFileIsClosedOnlyOnceItIsSyncedAndOpensAgainOnUse() throws IOException {
        CachedFile file = written("file");
        cache.closeUnused();
        cache.closeUnused();
        assertThat(disk.openFiles()).isEqualTo(1);

        file.sync();
        cache.closeUnused();
        assertThat(disk.openFiles()).isEqualTo(1);
        cache.closeUnused();
        assertThat(disk.openFiles()).isZero();

        ByteBuffer read = ByteBuffer.allocate(1);
        file.read(read, 0);
        assertThat(read.array()).containsExactly(7);
    }
}
