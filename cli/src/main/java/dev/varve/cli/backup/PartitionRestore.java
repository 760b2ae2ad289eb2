package dev.varve.cli.backup;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import com.google.protobuf.ByteString;
import dev.varve.cli.client.MirrorConnection;
import dev.varve.node.config.Address;
import dev.varve.node.config.NodeDefaults;
import dev.varve.node.config.TopicSettings;
import dev.varve.node.mirror.source.SourceClient;
import dev.varve.node.mirror.source.SourcePartition;
import dev.varve.proto.common.PartitionRef;
import dev.varve.proto.mirror.MirrorPlan;
import dev.varve.proto.mirror.MirrorReply;
import dev.varve.proto.mirror.MirrorRequest;
import dev.varve.replication.Protos;
import dev.varve.storage.batch.Batch;
import dev.varve.storage.copy.CopyChunk;
import dev.varve.storage.copy.CopyCursor;
import dev.varve.storage.copy.SourceDivergedException;
import dev.varve.storage.retention.RetentionPolicy;
import java.io.IOException;
import java.util.List;
import java.util.function.LongConsumer;

/** Sends one partition's batches to its leader, from wherever that one's log ends. It outlasts failovers. */
final class PartitionRestore {

    private static final long RETRY_MS = 200;
    private static final long STALLED_MS = 60_000;

    /** The leader will not take the request now. */
    private static final class NotNowException extends IOException {
        private static final long serialVersionUID = 1L;

        NotNowException(String reason) {
            super(reason);
        }
    }

    private final StoredPartition stored;
    private final MirrorPlan.Topic topic;
    private final SourcePartition target;
    private final PartitionRef ref;
    private final MirrorConnection connection;
    private final LongConsumer progress;
    private long progressNanos = System.nanoTime();

    PartitionRestore(
            StoredPartition stored,
            MirrorPlan.Topic topic,
            int index,
            MirrorConnection connection,
            LongConsumer progress) {
        this.stored = stored;
        this.topic = topic;
        this.target = new SourcePartition(topic.getName(), Protos.fromProto(topic.getTopicId()), index);
        this.ref = PartitionRef.newBuilder()
                .setTopicId(topic.getTopicId())
                .setIndex(index)
                .build();
        this.connection = connection;
        this.progress = progress;
    }

    void run(SourceClient metadata) throws IOException, InterruptedException {
        progressNanos = System.nanoTime();
        while (true) {
            try {
                copyTo(findLeader(metadata));
                return;
            } catch (NotNowException e) {
                if (NANOSECONDS.toMillis(System.nanoTime() - progressNanos) > STALLED_MS) {
                    throw new IOException(
                            "%s has taken nothing for a minute: %s; run the command again to go on"
                                    .formatted(target, e.getMessage()),
                            e);
                }
                Thread.sleep(RETRY_MS);
            } catch (SourceDivergedException e) {
                throw new IOException(
                        "%s was begun from other files; delete the topic, and restore it again".formatted(target), e);
            }
        }
    }

    private Address findLeader(SourceClient metadata) throws NotNowException {
        try {
            synchronized (metadata) {
                var node = metadata.leaders(List.of(target.topic())).of(target).node();
                return new Address(node.host(), node.port());
            }
        } catch (IOException e) {
            throw new NotNowException("it has no leader that answers");
        }
    }

    private void copyTo(Address leader) throws IOException {
        MirrorReply.Position position = ask(leader, MirrorRequest.newBuilder().setPosition(ref));
        if (position.getEndOffset() > stored.endOffset()) {
            throw new IOException(
                    "%s has more records than the files, so it was begun from others; delete the topic, and restore it again"
                            .formatted(target));
        }
        CopyCursor cursor = new CopyCursor(
                position.getEndOffset(),
                position.getLastHeader().isEmpty()
                        ? null
                        : Batch.first(position.getLastHeader().asReadOnlyByteBuffer()));
        RetentionPolicy policy = new TopicSettings(topic.getEffectiveSettingsMap(), NodeDefaults.NONE).retention();
        stored.read(cursor.nextRead(), read -> {
            var append =
                    MirrorRequest.AppendChunks.newBuilder().setPartition(ref).setLogStart(stored.logStart());
            long nowMs = System.currentTimeMillis();
            for (CopyChunk chunk : read.batches().isEmpty()
                    ? cursor.finishAt(stored.endOffset(), nowMs)
                    : cursor.advance(read, policy, nowMs)) {
                append.addChunksBuilder()
                        .setBatches(ByteString.copyFrom(chunk.batches().duplicate()))
                        .setFirstArrivalMs(chunk.firstArrivalMs())
                        .setLastArrivalMs(chunk.lastArrivalMs());
            }
            ask(leader, MirrorRequest.newBuilder().setAppend(append));
            if (append.getChunksCount() > 0) {
                progressNanos = System.nanoTime();
                progress.accept(read.sizeInBytes());
            }
        });
    }

    private MirrorReply.Position ask(Address leader, MirrorRequest.Builder request) throws NotNowException {
        MirrorReply reply;
        try {
            reply = connection.askLeader(leader, request);
        } catch (IOException e) {
            throw new NotNowException(leader + " does not answer");
        }
        if (!reply.hasPosition()) {
            throw new NotNowException(reply.getNotNow());
        }
        return reply.getPosition();
    }
}
