package dev.varve.node.kafka.records;

import static java.util.Objects.requireNonNull;

import dev.varve.node.kafka.common.ClusterState;
import dev.varve.node.kafka.net.RequestContext;
import dev.varve.node.kafka.net.ResponseWriter;
import dev.varve.node.mirror.source.ArrivalTag;
import dev.varve.replication.PartitionId;
import dev.varve.replication.replica.ReplicaStatus;
import dev.varve.replication.replica.TopicCounters;
import dev.varve.storage.disk.CachedFile;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.NoSuchFileException;
import java.util.ArrayList;
import java.util.BitSet;
import java.util.List;
import org.apache.kafka.common.message.FetchRequestData;
import org.apache.kafka.common.message.FetchResponseData;
import org.apache.kafka.common.message.FetchResponseData.FetchableTopicResponse;
import org.apache.kafka.common.message.FetchResponseData.NodeEndpoint;
import org.apache.kafka.common.message.FetchResponseData.PartitionData;
import org.apache.kafka.common.protocol.Errors;
import org.apache.kafka.common.record.internal.MemoryRecords;

/** Answers a Fetch request with what {@link FetchOperation} has found. */
record FetchResponder(
        ClusterState cluster,
        FetchSessions sessions,
        FetchSessions.Plan plan,
        FetchRequestData request,
        RequestContext context) {
    private static final int FIRST_WITH_LEADER_HINT = 16;

    void reply(List<FetchPart> parts) {
        List<CachedFile.Lease> leases = new ArrayList<>();
        try {
            try {
                for (FetchPart part : parts) {
                    holdOpen(part, leases);
                }
                context.reply(responseFor(parts));
            } finally {
                for (CachedFile.Lease lease : leases) {
                    lease.close();
                }
            }
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** The segment may have gone since it was read, and must not go while the answer is put together. */
    private static void holdOpen(FetchPart part, List<CachedFile.Lease> leases) throws IOException {
        try {
            if (part.slice != null) {
                leases.add(part.slice.file().lease());
            }
        } catch (NoSuchFileException e) {
            if (!CachedFile.wasClosed(e)) {
                throw e;
            }
            part.slice = null;
        }
    }

    private FetchResponseData responseFor(List<FetchPart> parts) {
        FetchResponseData response = new FetchResponseData().setSessionId(plan.sessionId());
        LeaderHints hints = new LeaderHints(cluster, context.connection().listener());
        List<PartitionData> answers =
                parts.stream().map(part -> answerFor(part, hints)).toList();
        for (ClusterState.Broker leader : hints.brokers()) {
            response.nodeEndpoints()
                    .add(new NodeEndpoint()
                            .setNodeId(leader.id())
                            .setHost(leader.host())
                            .setPort(leader.port())
                            .setRack(leader.rack()));
        }
        BitSet news = sessions.changedAmong(plan, answers);
        FetchableTopicResponse topic = null;
        for (int at = news.nextSetBit(0); at >= 0; at = news.nextSetBit(at + 1)) {
            FetchSessions.Key key = parts.get(at).key;
            if (topic == null
                    || !topic.topic().equals(key.topic())
                    || !topic.topicId().equals(key.topicId())) {
                topic = new FetchableTopicResponse().setTopic(key.topic()).setTopicId(key.topicId());
                response.responses().add(topic);
            }
            topic.partitions().add(answers.get(at));
        }
        return response;
    }

    private PartitionData answerFor(FetchPart part, LeaderHints hints) {
        PartitionData answer = new PartitionData()
                .setPartitionIndex(part.asked.partition())
                .setErrorCode(part.error.code())
                .setHighWatermark(-1)
                .setAbortedTransactions(listsAbortedTransactions(part) ? abortedIn(part) : null)
                .setRecords(part.slice == null ? MemoryRecords.EMPTY : new ResponseWriter.SliceRecords(part.slice));
        PartitionId partition = part.found.partition();
        if (part.slice != null) {
            if (ArrivalTag.isAskedFor(request)) {
                ArrivalTag.add(answer, part.slice);
            }
            requireNonNull(part.found.replica()).counters().add(TopicCounters.Kind.BYTES_OUT, part.slice.sizeInBytes());
        }
        if (part.error == Errors.NONE) {
            // The read may have seen a later state than the status.
            ReplicaStatus status = part.found.status();
            long read = part.slice == null ? 0 : part.slice.endOffset();
            answer.setHighWatermark(Math.max(status.commitOffset(), read))
                    .setLastStableOffset(
                            part.readCommitted
                                    ? Math.max(status.stable().offset(), read)
                                    : status.stable().offset())
                    // A follower's may be one that a majority has not stored yet.
                    .setLogStartOffset(status.serving() ? status.logStart() : -1)
                    .setPreferredReadReplica(part.preferredReplica.orElse(-1));
        } else if ((part.error == Errors.NOT_LEADER_OR_FOLLOWER || part.error == Errors.FENCED_LEADER_EPOCH)
                && partition != null
                && context.version() >= FIRST_WITH_LEADER_HINT) {
            hints.add(partition)
                    .ifPresent(leader ->
                            answer.currentLeader().setLeaderId(leader.id()).setLeaderEpoch(leader.epoch()));
        }
        return answer;
    }

    private static List<FetchResponseData.AbortedTransaction> abortedIn(FetchPart part) {
        return part.slice == null
                ? List.of()
                : part.aborted.stream()
                        .map(each -> new FetchResponseData.AbortedTransaction()
                                .setProducerId(each.producerId())
                                .setFirstOffset(each.firstOffset()))
                        .toList();
    }

    /** Kafka sends a list in just these cases, and null in the rest. */
    private static boolean listsAbortedTransactions(FetchPart part) {
        return part.found.partition() == null || (part.error == Errors.NONE && part.readCommitted);
    }
}
