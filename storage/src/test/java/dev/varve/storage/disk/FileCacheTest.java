package dev.varve.storage.disk;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.storage.testing.SimulatedDisk;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.SplittableRandom;
import org.junit.jupiter.api.Test;

class FileCacheTest {
    private final SimulatedDisk disk = new SimulatedDisk(new SplittableRandom(1));
    private final FileCache cache = new FileCache(disk, 10);

    @Test
    void anUnusedFileIsClosedOnlyOnceItIsSyncedAndOpensAgainOnUse() throws IOException {
        Path path = SimulatedDisk.ROOT.resolve("file");
        disk.create(path).close();
        CachedFile file = cache.file(path);
        file.write(ByteBuffer.wrap(new byte[] {7}), 0);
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
