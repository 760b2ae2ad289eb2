package dev.varve.cli.client;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import dev.varve.node.config.Address;
import dev.varve.node.report.mirror.MirrorReport;
import dev.varve.proto.admin.AdminRequest;
import dev.varve.proto.mirror.MirrorReply;
import dev.varve.proto.mirror.MirrorRequest;
import dev.varve.proto.mirror.Promotion;
import dev.varve.proto.mirror.PromotionResult;
import java.io.IOException;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** Sends the requests of mirrors and restores. Thread-safe. */
public final class MirrorConnection {

    /** A node may have to wait for the source, and the check before a promotion for every group. */
    private static final int TIMEOUT_MS = 150_000;

    private static final int APPEND_TIMEOUT_MS = 30_000;

    private final ClusterOptions cluster;

    public MirrorConnection(ClusterOptions cluster) {
        this.cluster = cluster;
    }

    /** Through any node that answers. Every request may be repeated, so it goes to another node if that one fails. */
    public MirrorReply ask(MirrorRequest.Builder request) {
        try {
            return AdminConnection.require(cluster.connection().ask(anyNode(), wrap(request), TIMEOUT_MS))
                    .getMirror();
        } catch (IOException first) {
            return cluster.connection()
                    .call(anyNode(), wrap(request), TIMEOUT_MS)
                    .getMirror();
        }
    }

    public MirrorReply askLeader(Address leader, MirrorRequest.Builder request) throws IOException {
        return AdminConnection.require(cluster.connection().ask(leader, wrap(request), APPEND_TIMEOUT_MS))
                .getMirror();
    }

    private synchronized Address anyNode() {
        return cluster.reachableNode();
    }

    private static AdminRequest wrap(MirrorRequest.Builder request) {
        return AdminRequest.newBuilder().setMirror(request).build();
    }

    public MirrorReport status() {
        return MirrorReport.of(ask(MirrorRequest.newBuilder().setStatus(true)).getStatus());
    }

    /** Returns the node's notes, once the topics take writes. */
    public List<String> promote(Promotion.Builder promotion) throws InterruptedException {
        PromotionResult result =
                ask(MirrorRequest.newBuilder().setPromote(promotion)).getPromotion();
        if (!result.getRefusal().isEmpty()) {
            throw new CommandException("nothing was promoted: " + result.getRefusal());
        }
        Set<String> names = Set.copyOf(promotion.getTopicsList());
        for (long beganNanos = System.nanoTime(); ; Thread.sleep(100)) {
            Optional<MirrorReport.Topic> waiting = status().sources().stream()
                    .flatMap(source -> source.topics().stream())
                    .filter(topic -> names.contains(topic.name()) && !topic.is(MirrorReport.State.PROMOTED))
                    .findFirst();
            if (waiting.isEmpty()) {
                return result.getNotesList();
            }
            if (NANOSECONDS.toMillis(System.nanoTime() - beganNanos) > 2L * ClusterOptions.TIMEOUT_MS) {
                throw new CommandException(
                        "%s is still being promoted, which ends by itself once each of its partitions has a leader; see 'varve cluster status'"
                                .formatted(waiting.get().name()));
            }
        }
    }
}
