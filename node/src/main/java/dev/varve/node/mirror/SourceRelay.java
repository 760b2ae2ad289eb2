package dev.varve.node.mirror;

import dev.varve.node.mirror.source.SourcePartition;
import dev.varve.node.mirror.source.SourceReader;
import dev.varve.node.mirror.source.SourceSettings;
import dev.varve.proto.metadata.Mirror;
import dev.varve.storage.copy.SourceRead;
import java.io.IOException;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Reads the source for {@code varve mirror verify}, which has no credentials there. It keeps its connections. Thread-safe. */
final class SourceRelay {

    private static final long PATIENCE_MS = 15_000;

    private final Mirror mirror;
    private @Nullable SourceReader reader;
    private boolean closed;

    SourceRelay(Mirror mirror) {
        this.mirror = mirror;
    }

    synchronized SourceRead read(SourcePartition partition, long offset) throws IOException {
        if (closed) {
            throw new IOException("the mirror has been stopped or changed");
        }
        if (reader == null) {
            reader = new SourceReader(SourceSettings.forClients(mirror), mirror.getClusterId(), PATIENCE_MS);
        }
        return reader.read(partition, offset);
    }

    /** Waits for a read that is under way. */
    synchronized void close() {
        closed = true;
        Optional.ofNullable(reader).ifPresent(SourceReader::close);
    }
}
