package dev.varve.node.fault;

import static java.util.concurrent.CompletableFuture.completedFuture;
import static java.util.concurrent.CompletableFuture.failedFuture;

import dev.varve.proto.operations.Fault;
import dev.varve.replication.actor.ReplicaHandle;
import dev.varve.replication.replica.ReplicaResult;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.Request;
import dev.varve.storage.disk.DiskFile;
import dev.varve.storage.disk.LocalDisk;
import dev.varve.storage.segment.FileSlice;
import dev.varve.storage.segment.SegmentFile;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.concurrent.CompletableFuture;

/** Flips a bit in a replica's segment or index without telling the replica, to imitate bit rot. */
final class Corruption {
    private Corruption() {}

    /** Completes with a sentence that names the file and the byte. */
    static CompletableFuture<String> apply(ReplicaHandle replica, Fault fault) {
        ReplicaStatus status = replica.status();
        long offset = fault.hasOffset() ? fault.getOffset() : status.logStart();
        CompletableFuture<ReplicaResult<FileSlice>> found = new CompletableFuture<>();
        replica.send(new Request.Read(offset, 1, found::complete));
        return found.thenComposeAsync(outcome -> {
            try {
                if (!(outcome instanceof ReplicaResult.Done<FileSlice> done)
                        || done.value().sizeInBytes() == 0) {
                    throw new IOException("%s cannot read offset %d there; %s"
                            .formatted(
                                    replica.spec().name(),
                                    offset,
                                    status.commitOffset() > status.logStart()
                                            ? "it holds offsets %d to %d"
                                                    .formatted(status.logStart(), status.commitOffset() - 1)
                                            : "it holds no record"));
                }
                FileSlice batch = done.value();
                Path log = batch.file().path();
                Path index = log.resolveSibling(String.valueOf(log.getFileName())
                        .replace(SegmentFile.LOG.suffix(), SegmentFile.OFFSET_INDEX.suffix()));
                return completedFuture(
                        fault.getKind() == Fault.Kind.CORRUPT
                                ? flip(log, batch.position() + batch.sizeInBytes() - 1L)
                                : flip(index, Integer.BYTES - 1));
            } catch (IOException e) {
                return failedFuture(e);
            }
        });
    }

    private static String flip(Path path, long position) throws IOException {
        try (DiskFile file = new LocalDisk().open(path)) {
            if (position >= file.size()) {
                throw new IOException(path + " has no entry yet");
            }
            ByteBuffer one = ByteBuffer.allocate(1);
            file.read(one, position);
            file.write(one.put(0, (byte) (one.get(0) ^ 1)).flip(), position);
        }
        return "Flipped a bit in byte %d of %s.".formatted(position, path);
    }
}
