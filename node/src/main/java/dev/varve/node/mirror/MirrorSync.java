package dev.varve.node.mirror;

import static java.util.Objects.requireNonNull;
import static java.util.stream.Collectors.toMap;
import static java.util.stream.Collectors.toSet;

import dev.varve.node.metadata.TopicImage;
import dev.varve.node.mirror.source.SourceAdmin;
import dev.varve.node.mirror.source.SourceSettings;
import dev.varve.node.mirror.source.SourceTopic;
import dev.varve.node.security.Acls;
import dev.varve.node.util.Text;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.Mirror;
import dev.varve.proto.metadata.TopicCopy;
import dev.varve.proto.mirror.CopyProgress;
import dev.varve.proto.mirror.GroupOffsetsImport;
import dev.varve.proto.mirror.ImportResult;
import dev.varve.replication.PartitionId;
import dev.varve.replication.Protos;
import dev.varve.replication.RateLimitedLogger;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.locks.Lock;
import java.util.concurrent.locks.ReentrantLock;
import java.util.stream.Stream;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Copies all of a mirror but its records: topics, partitions, settings, groups' offsets and ACLs. It works on the controller's
 * node, in rounds. The check before a promotion runs between two rounds, so that no older offsets can follow its own.
 */
final class MirrorSync extends MirrorThread {

    private static final Logger LOG = LoggerFactory.getLogger(MirrorSync.class);

    private static final long MIN_PAUSE_MS = 2000;
    private static final long MAX_PAUSE_MS = 10_000;
    private static final long STANDBY_MS = 250;
    /** A large source is asked less often. */
    private static final int PAUSE_PER_WORK = 5;

    private static final int MAX_LINES = 20;

    /** The outcome of a round. */
    private static final class Round {
        final List<String> problems = new ArrayList<>();
        final List<String> notes = new ArrayList<>();
    }

    private record GroupsCopied(long atMs, int count) {}

    private final MirrorServices services;
    private final String clusterId;
    private final Map<String, Object> settings;
    private final RateLimitedLogger log;
    /** Fair, so that a promotion does not wait for more than one round. */
    private final Lock turn = new ReentrantLock(true);

    private @Nullable SourceAdmin admin;
    private volatile @Nullable Round lastRound;
    private volatile @Nullable GroupsCopied groupsCopied;

    MirrorSync(MirrorServices services, Mirror mirror) {
        this.services = services;
        this.clusterId = mirror.getClusterId();
        this.settings = SourceSettings.forClients(mirror);
        this.log = RateLimitedLogger.forRetries(
                LOG, "the mirror of " + mirror.getBootstrapServers() + ":", MirrorServices::nowMs);
    }

    @Override
    long step() {
        Mirror mirror = services.image().mirrors().get(clusterId);
        if (mirror == null || !services.isController()) {
            release();
            return STANDBY_MS;
        }
        long beganMs = MirrorServices.nowMs();
        Round round = new Round();
        turn.lock();
        try {
            SourceAdmin source = connect();
            List<TopicImage> matching = copyTopics(source, mirror, round);
            if (mirror.getCopyAcls()) {
                copyAcls(source, mirror, round);
            }
            copyOffsets(source, matching, false, round);
        } catch (IOException e) {
            round.problems.add(String.valueOf(e.getMessage()));
        } finally {
            turn.unlock();
        }
        round.problems.stream().findFirst().ifPresent(log::error);
        lastRound = round;
        return round.problems.isEmpty()
                ? Math.max(MIN_PAUSE_MS, Math.min(MAX_PAUSE_MS, PAUSE_PER_WORK * (MirrorServices.nowMs() - beganMs)))
                : MIN_PAUSE_MS;
    }

    private SourceAdmin connect() throws IOException {
        SourceAdmin source = admin != null ? admin : new SourceAdmin(settings);
        admin = source;
        try {
            source.requireCluster(clusterId);
            return source;
        } catch (IOException e) {
            disconnect();
            throw e;
        }
    }

    private void disconnect() {
        Optional.ofNullable(admin).ifPresent(SourceAdmin::close);
        admin = null;
    }

    private List<TopicImage> copies() {
        return services.image().topics().values().stream()
                .filter(topic -> topic.isCopyingFrom(clusterId))
                .toList();
    }

    /** Returns the copies whose offsets still mean the same at the source. */
    private List<TopicImage> copyTopics(SourceAdmin source, Mirror mirror, Round round) throws IOException {
        Set<String> matching = new HashSet<>();
        SourceAdmin.Found<SourceTopic> found = source.topics(MirrorPlanner.wantedBy(mirror, services.image()));
        round.problems.addAll(found.failures());
        for (SourceTopic topic : found.items()) {
            try {
                copyTopic(topic);
                matching.add(topic.name());
            } catch (IOException e) {
                round.problems.add(
                        "the topic %s is not copied: %s".formatted(Text.quote(topic.name()), e.getMessage()));
            }
        }
        return copies().stream()
                .filter(topic -> matching.contains(topic.name())
                        && topic.copy().orElseThrow().getFailure().isEmpty())
                .toList();
    }

    private void copyTopic(SourceTopic source) throws IOException {
        CopiedTopic wanted = services.translate(source);
        TopicImage topic = services.image().topic(source.name()).orElse(null);
        if (topic == null) {
            services.execute(ControllerCommand.newBuilder()
                    .setCreateTopic(wanted.creation(source.name(), source.partitions(), clusterId, source.id())));
            return;
        }
        MirrorPlanner.requireCopyOf(source, clusterId, topic);
        var update = ControllerCommand.UpdateCopy.newBuilder().setTopicId(Protos.toProto(topic.id()));
        if (!wanted.settings().equals(topic.copy().orElseThrow().getCopiedSettingsMap())) {
            services.execute(ControllerCommand.newBuilder()
                    .setUpdateCopy(update.setSettings(TopicCopy.newBuilder().putAllCopiedSettings(wanted.settings()))));
        }
        if (source.partitions() > topic.partitions().size()) {
            services.execute(ControllerCommand.newBuilder().setUpdateCopy(update.setPartitions(source.partitions())));
        }
    }

    private void copyAcls(SourceAdmin source, Mirror mirror, Round round) {
        try {
            services.execute(ControllerCommand.newBuilder()
                    .setCopyAcls(Mirror.newBuilder()
                            .setClusterId(mirror.getClusterId())
                            .addAllCopiedAcls(source.acls().stream()
                                    .filter(MirrorPlanner::isCopied)
                                    .map(Acls::toProto)
                                    .toList())));
        } catch (IOException e) {
            round.problems.add("the ACLs are not copied: " + e.getMessage());
        }
    }

    /** An offset that the copy has not reached is lowered to its end, so that a forced promotion skips nothing. Returns those ends. */
    private Map<PartitionId, Long> copyOffsets(SourceAdmin source, List<TopicImage> topics, boolean last, Round round)
            throws IOException {
        long beganMs = MirrorServices.nowMs();
        Map<String, TopicImage> byName = topics.stream().collect(toMap(TopicImage::name, topic -> topic));
        List<SourceAdmin.Group> groups = source.groups();
        SourceAdmin.Found<SourceAdmin.GroupOffset> found = source.groupOffsets(groups, byName::containsKey, last);
        Map<PartitionId, Long> ends = services.copiedEnds();
        Set<String> ahead = new HashSet<>();
        List<GroupOffsetsImport.Offset> offsets = new ArrayList<>();
        for (SourceAdmin.GroupOffset each : found.items()) {
            TopicImage topic = requireNonNull(byName.get(each.topic()));
            Long end = ends.get(topic.partitionId(each.partition()));
            if (end == null || each.offset() > end) {
                ahead.add(each.group());
            }
            if (end != null && (end > 0 || each.offset() == 0 || last)) {
                offsets.add(GroupOffsetsImport.Offset.newBuilder()
                        .setGroup(each.group())
                        .setPartition(Protos.toProto(topic.partitionId(each.partition())))
                        .setOffset(Math.min(each.offset(), end))
                        .setMetadata(each.metadata())
                        .build());
            }
        }
        ImportResult result = new OffsetImporter(services).send(offsets);
        round.problems.addAll(found.failures());
        if (!result.getProblem().isEmpty()) {
            round.problems.add(result.getProblem());
        }
        Set<String> copied =
                offsets.stream().map(GroupOffsetsImport.Offset::getGroup).collect(toSet());
        result.getKeptList().stream()
                .distinct()
                .forEach(group ->
                        round.notes.add("the group %s has members here or has committed here, and keeps its own offsets"
                                .formatted(Text.quote(group))));
        for (SourceAdmin.Group group : groups) {
            if (ahead.contains(group.id()) || (group.hasMembers() && copied.contains(group.id()))) {
                round.notes.add("the group %s has %s"
                        .formatted(
                                Text.quote(group.id()),
                                group.hasMembers()
                                        ? "members at the source"
                                        : "offsets that the copy has not reached"));
            }
        }
        if (found.failures().isEmpty() && result.getProblem().isEmpty() && !last) {
            groupsCopied = new GroupsCopied(beganMs, copied.size());
        }
        return ends;
    }

    /**
     * Checks that these topics are whole copies, takes their groups' offsets once more, and begins their promotion. Returns what
     * the operator should know.
     *
     * @param all whether the mirror is to end afterwards, so that no other topic may be left
     */
    List<String> promote(List<TopicImage> topics, boolean all) throws IOException {
        turn.lock();
        try {
            SourceAdmin source = connect();
            Set<String> names = topics.stream().map(TopicImage::name).collect(toSet());
            if (all) {
                requireNoOther(source, names);
            }
            Map<String, SourceTopic> atSource =
                    source.topics(names::contains).items().stream().collect(toMap(SourceTopic::name, topic -> topic));
            for (TopicImage topic : topics) {
                requireSameTopic(atSource.get(topic.name()), topic);
            }
            Round round = new Round();
            Map<PartitionId, Long> ends = copyOffsets(source, topics, true, round);
            if (!round.problems.isEmpty()) {
                throw new IOException(round.problems.get(0));
            }
            // Last, so that a write to the source has the least time to slip in.
            Map<TopicPartition, SourceAdmin.Offsets> offsets = source.offsets(atSource.values().stream()
                    .flatMap(topic -> topic.topicPartitions().stream())
                    .toList());
            for (TopicImage topic : topics) {
                for (int index = 0; index < topic.partitions().size(); index++) {
                    TopicPartition partition = new TopicPartition(topic.name(), index);
                    requireCopied(
                            partition, requireNonNull(offsets.get(partition)), ends.get(topic.partitionId(index)));
                }
            }
            PromotionDriver.begin(services, topics);
            return firstOf(round.notes);
        } finally {
            turn.unlock();
        }
    }

    private void requireNoOther(SourceAdmin source, Set<String> names) throws IOException {
        Mirror mirror = Optional.ofNullable(services.image().mirrors().get(clusterId))
                .orElseThrow(() -> new IOException("the mirror has been stopped"));
        Round round = new Round();
        copyTopics(source, mirror, round);
        if (mirror.getCopyAcls()) {
            copyAcls(source, mirror, round);
        }
        copies().stream()
                .filter(topic -> !names.contains(topic.name()))
                .forEach(topic ->
                        round.problems.add("the topic %s is new at the source".formatted(Text.quote(topic.name()))));
        if (!round.problems.isEmpty()) {
            throw new IOException(round.problems.get(0) + "; name the topics to promote only those");
        }
    }

    private void requireSameTopic(@Nullable SourceTopic source, TopicImage topic) throws IOException {
        if (source == null) {
            throw new IOException("the topic %s cannot be read at the source".formatted(Text.quote(topic.name())));
        }
        copyTopic(source);
        if (source.partitions() != topic.partitions().size()) {
            throw new IOException("the topic %s has %d partitions at the source, and had %d here"
                    .formatted(
                            Text.quote(topic.name()),
                            source.partitions(),
                            topic.partitions().size()));
        }
    }

    private static void requireCopied(TopicPartition partition, SourceAdmin.Offsets source, @Nullable Long end)
            throws IOException {
        if (end == null) {
            throw new IOException(partition + " has no leader here");
        }
        if (source.endOffset() != end) {
            throw new IOException(
                    "%s ends at offset %d at the source, and at %d here".formatted(partition, source.endOffset(), end));
        }
        if (source.stableOffset() != end) {
            throw new IOException("%s has a transaction open at the source, from offset %d"
                    .formatted(partition, source.stableOffset()));
        }
    }

    /** Empty unless it has finished a round on the controller's node. Any thread may call it. */
    Optional<CopyProgress.Sync> describe() {
        return Optional.ofNullable(lastRound).map(round -> {
            CopyProgress.Sync.Builder sync = CopyProgress.Sync.newBuilder()
                    .setClusterId(clusterId)
                    .addAllProblems(firstOf(round.problems))
                    .addAllNotes(firstOf(round.notes));
            Optional.ofNullable(groupsCopied)
                    .ifPresent(groups -> sync.setGroupsMsAgo(MirrorServices.nowMs() - groups.atMs())
                            .setGroups(groups.count()));
            return sync.build();
        });
    }

    private static List<String> firstOf(List<String> lines) {
        return lines.size() <= MAX_LINES
                ? lines
                : Stream.concat(
                                lines.stream().limit(MAX_LINES),
                                Stream.of("and %d more".formatted(lines.size() - MAX_LINES)))
                        .toList();
    }

    @Override
    void release() {
        turn.lock();
        try {
            disconnect();
        } finally {
            turn.unlock();
        }
        lastRound = null;
    }
}
