package dev.varve.node.report.mirror;

import static java.util.Comparator.comparingInt;
import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;

import dev.varve.node.util.HumanFormat;
import dev.varve.proto.common.PartitionRef;
import dev.varve.proto.metadata.TopicCopy;
import dev.varve.proto.mirror.CopyProgress;
import dev.varve.proto.mirror.MirrorStatus;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.BinaryOperator;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Each source with its topics. A figure that is not known is null. */
public record MirrorReport(List<Source> sources) {

    /** A source that has been silent for longer may have grown. */
    private static final long MAX_SILENCE_MS = 15_000;

    public enum State {
        COPYING,
        /** It will go on by itself once its problem is gone. */
        WAITING,
        /** Its mirror was stopped, or its source has diverged. */
        STOPPED,
        RESTORING,
        PROMOTING,
        PROMOTED
    }

    /**
     * A cluster that topics are copied from. The unfinished restores have one with an empty id.
     *
     * @param servers null unless its mirror is running
     */
    public record Source(
            String clusterId,
            @Nullable String servers,
            @Nullable String topicRegex,
            boolean copiesAcls,
            @Nullable Long throttleBytes,
            @Nullable Integer groups,
            @Nullable Long groupsCopiedMsAgo,
            List<String> problems,
            List<String> notes,
            List<Topic> topics) {}

    /**
     * One copy. It counts offsets, so compaction's gaps and transactions' markers count as records.
     *
     * @param copied of the records that the source has now
     */
    public record Topic(
            String name,
            String state,
            @Nullable Long copied,
            @Nullable Long lag,
            @Nullable Long timeLeftMs,
            @Nullable String problem,
            List<Partition> partitions) {

        public boolean is(State other) {
            return state.equals(HumanFormat.id(other));
        }
    }

    /** {@code sourceEnd} is the last that its leader has heard, however long ago. */
    public record Partition(
            int partition,
            @Nullable Long endOffset,
            @Nullable Long stableOffset,
            @Nullable Long sourceEnd,
            @Nullable Long sourceHeardMsAgo,
            @Nullable Long lag,
            @Nullable String problem) {}

    public static MirrorReport of(MirrorStatus status) {
        Map<PartitionRef, CopyProgress.Partition> progress = status.getNodesList().stream()
                .flatMap(node -> node.getPartitionsList().stream())
                .collect(toMap(
                        CopyProgress.Partition::getPartition,
                        each -> each,
                        BinaryOperator.maxBy(comparingInt(CopyProgress.Partition::getEpoch))));
        return new MirrorReport(Stream.concat(
                        status.getSourcesList().stream().map(MirrorStatus.Source::getClusterId),
                        status.getTopicsList().stream().map(MirrorStatus.Topic::getClusterId))
                .distinct()
                .map(clusterId -> sourceOf(clusterId, status, progress))
                .toList());
    }

    private static Source sourceOf(
            String clusterId, MirrorStatus status, Map<PartitionRef, CopyProgress.Partition> progress) {
        Optional<MirrorStatus.Source> mirror = status.getSourcesList().stream()
                .filter(each -> each.getClusterId().equals(clusterId))
                .findFirst();
        CopyProgress.Sync sync = status.getNodesList().stream()
                .flatMap(node -> node.getSyncsList().stream())
                .filter(each -> each.getClusterId().equals(clusterId))
                .findFirst()
                .orElse(CopyProgress.Sync.getDefaultInstance());
        return new Source(
                clusterId,
                mirror.map(MirrorStatus.Source::getBootstrapServers).orElse(null),
                mirror.map(MirrorStatus.Source::getTopicRegex)
                        .filter(regex -> !regex.isEmpty())
                        .orElse(null),
                mirror.filter(MirrorStatus.Source::getCopyAcls).isPresent(),
                mirror.map(MirrorStatus.Source::getThrottleBytes)
                        .filter(rate -> rate > 0)
                        .orElse(null),
                sync.hasGroupsMsAgo() ? sync.getGroups() : null,
                sync.hasGroupsMsAgo() ? sync.getGroupsMsAgo() : null,
                sync.getProblemsList(),
                sync.getNotesList(),
                status.getTopicsList().stream()
                        .filter(topic -> topic.getClusterId().equals(clusterId))
                        .map(topic -> topicOf(topic, mirror.isPresent(), progress))
                        .toList());
    }

    private static Topic topicOf(
            MirrorStatus.Topic topic, boolean running, Map<PartitionRef, CopyProgress.Partition> progress) {
        if (topic.getPhase() == TopicCopy.Phase.PROMOTED) {
            return new Topic(topic.getName(), HumanFormat.id(State.PROMOTED), null, null, null, null, List.of());
        }
        List<CopyProgress.Partition> led = new ArrayList<>();
        List<Partition> partitions = new ArrayList<>();
        for (int index = 0; index < topic.getPartitions(); index++) {
            CopyProgress.Partition found = progress.get(PartitionRef.newBuilder()
                    .setTopicId(topic.getTopicId())
                    .setIndex(index)
                    .build());
            partitions.add(
                    found == null
                            ? new Partition(index, null, null, null, null, null, "it has no leader here")
                            : partitionOf(found));
            Optional.ofNullable(found).ifPresent(led::add);
        }
        String problem = !topic.getFailure().isEmpty()
                ? topic.getFailure()
                : partitions.stream()
                        .filter(each -> each.problem() != null)
                        .map(each -> "%s-%d: %s".formatted(topic.getName(), each.partition(), each.problem()))
                        .findFirst()
                        .orElse(null);
        State state = stateOf(topic, running, problem != null);
        if (partitions.stream().anyMatch(each -> each.lag() == null)) {
            return new Topic(topic.getName(), HumanFormat.id(state), null, null, null, problem, partitions);
        }
        long lag = partitions.stream()
                .mapToLong(each -> requireNonNull(each.lag()))
                .sum();
        long total = led.stream()
                .map(CopyProgress.Partition::getSource)
                .mapToLong(source -> source.getEndOffset() - source.getLogStart())
                .sum();
        double rate = led.stream()
                .mapToDouble(each -> each.getSource().getCatchUpRate())
                .sum();
        return new Topic(
                topic.getName(),
                HumanFormat.id(state),
                total - lag,
                lag,
                lag == 0 ? Long.valueOf(0) : rate > 0 ? Long.valueOf((long) (1000 * lag / rate)) : null,
                problem,
                partitions);
    }

    private static State stateOf(MirrorStatus.Topic topic, boolean running, boolean hasProblem) {
        if (topic.getPhase() != TopicCopy.Phase.COPYING) {
            return State.PROMOTING;
        }
        if (topic.getClusterId().isEmpty()) {
            return State.RESTORING;
        }
        return !running || !topic.getFailure().isEmpty() ? State.STOPPED : hasProblem ? State.WAITING : State.COPYING;
    }

    private static Partition partitionOf(CopyProgress.Partition progress) {
        CopyProgress.Source source = progress.getSource();
        boolean current = progress.hasSource()
                && source.getHeardMsAgo() <= MAX_SILENCE_MS
                && progress.getProblem().isEmpty();
        return new Partition(
                progress.getPartition().getIndex(),
                progress.getEndOffset(),
                progress.getStableOffset() < 0 ? null : progress.getStableOffset(),
                progress.hasSource() ? source.getEndOffset() : null,
                progress.hasSource() ? source.getHeardMsAgo() : null,
                current
                        ? Math.max(0, source.getEndOffset() - Math.max(progress.getEndOffset(), source.getLogStart()))
                        : null,
                progress.getProblem().isEmpty() ? null : progress.getProblem());
    }
}
