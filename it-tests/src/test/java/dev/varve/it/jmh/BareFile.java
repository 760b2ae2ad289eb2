package dev.varve.it.jmh;

import static java.nio.file.StandardOpenOption.CREATE;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Path;

/** The baseline: one file of equal batches of one record, with no check and no index. */
final class BareFile implements Store {
    private final Path path;
    private final ByteBuffer scratch = ByteBuffer.allocateDirect(256 << 10);
    private FileChannel file;
    private int batchBytes;
    private long synced;

    BareFile(Path path) throws IOException {
        this.path = path;
        file = FileChannel.open(path, CREATE, READ, WRITE);
    }

    @Override
    public void append(ByteBuffer batch) throws IOException {
        batchBytes = batch.remaining();
        while (batch.hasRemaining()) {
            file.write(batch);
        }
    }

    @Override
    public int find(long offset) throws IOException {
        return file.read(scratch.clear().limit(batchBytes), offset * batchBytes);
    }

    @Override
    public void checkpoint() throws IOException {
        file.force(false);
        synced = file.size();
    }

    @Override
    public long recover() throws IOException {
        file = FileChannel.open(path, READ, WRITE).position(synced);
        while (file.position() < file.size()) {
            file.read(scratch.clear());
        }
        file.force(false);
        return file.size() / batchBytes;
    }

    @Override
    public void close() throws IOException {
        file.close();
    }
}
