package dev.varve.storage.disk;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class MeteredDiskTest {
    @Test
    void itsCountFollowsEveryKindOfChangeAsAScanWould(@TempDir Path directory) throws IOException {
        Files.write(directory.resolve("earlier"), new byte[5000]);
        MeteredDisk disk = new MeteredDisk(new LocalDisk(), 4096);
        assertThat(disk.usedBytes()).isEqualTo(MeteredDisk.UNKNOWN);
        disk.count(directory);
        assertThat(disk.usedBytes()).isEqualTo(3 * 4096);

        Path file = directory.resolve("inner/file");
        disk.createDirectory(directory.resolve("inner"));
        disk.write(file, ByteBuffer.allocate(50_000));
        disk.replace(file, ByteBuffer.allocate(20_000));
        try (DiskFile opened = disk.open(file)) {
            opened.write(ByteBuffer.allocate(10), 0);
            opened.truncate(9000);
            opened.write(ByteBuffer.allocate(4000), 9000);
        }
        disk.write(directory.resolve("earlier"), ByteBuffer.allocate(1));
        disk.write(directory.resolve("brief"), ByteBuffer.allocate(1));
        disk.delete(directory.resolve("brief"));
        disk.delete(directory.resolve("absent"));

        assertThat(disk.usedBytes()).isEqualTo(7 * 4096);
        disk.count(directory);
        assertThat(disk.usedBytes()).isEqualTo(7 * 4096);
    }
}
