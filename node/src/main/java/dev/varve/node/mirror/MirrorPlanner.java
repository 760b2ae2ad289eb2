package dev.varve.node.mirror;

import static java.util.Objects.requireNonNull;

import dev.varve.node.config.TopicSetting;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.TopicImage;
import dev.varve.node.mirror.source.SourceAdmin;
import dev.varve.node.mirror.source.SourcePartition;
import dev.varve.node.mirror.source.SourceReader;
import dev.varve.node.mirror.source.SourceSettings;
import dev.varve.node.mirror.source.SourceTopic;
import dev.varve.node.rpc.RpcMethods;
import dev.varve.node.util.ClientRegex;
import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Text;
import dev.varve.proto.console.NodeStats;
import dev.varve.proto.console.NodeStatsRequest;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.Mirror;
import dev.varve.proto.mirror.MirrorPlan;
import dev.varve.replication.Protos;
import dev.varve.replication.replica.WriteMode;
import dev.varve.storage.retention.RetentionPolicy;
import java.io.IOException;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.OptionalLong;
import java.util.Set;
import java.util.UUID;
import java.util.function.Predicate;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.acl.AclBinding;
import org.apache.kafka.common.acl.AclOperation;
import org.apache.kafka.common.acl.AclPermissionType;
import org.apache.kafka.common.resource.PatternType;
import org.apache.kafka.common.resource.ResourcePattern;
import org.apache.kafka.common.resource.ResourceType;

/** Works out what a mirror will create and how that will differ from the source, and finds what would stop it. It blocks. */
record MirrorPlanner(MirrorServices services, String ownClusterId) {

    private static final long READ_PATIENCE_MS = 3000;
    private static final String RECREATED =
            "it was deleted and made again at the source; delete it here to copy the new one";

    /** The topics that it copies or would like to: not those that it has promoted. */
    static Predicate<String> wantedBy(Mirror mirror, MetadataImage image) {
        var regex = ClientRegex.compile(mirror.getTopicRegex().isEmpty() ? ".*" : mirror.getTopicRegex());
        Set<String> finished = Set.copyOf(mirror.getFinishedTopicsList());
        return name -> image.topic(name)
                .filter(topic -> topic.copy()
                        .filter(copy -> copy.getClusterId().equals(mirror.getClusterId()))
                        .isPresent())
                .map(topic -> topic.mode() == WriteMode.COPYING)
                .orElseGet(() -> regex.matches(name) && !finished.contains(name));
    }

    static void requireCopyOf(SourceTopic source, String clusterId, TopicImage here) throws IOException {
        if (!here.isCopyingFrom(clusterId)) {
            throw new IOException("a topic of its name exists here, and is never overwritten");
        }
        if (wasRecreated(source, here)) {
            throw new IOException(RECREATED);
        }
    }

    private static boolean wasRecreated(SourceTopic source, TopicImage here) {
        UUID copied = Protos.fromProto(here.copy().orElseThrow().getSourceTopicId());
        return !copied.equals(SourcePartition.NO_ID) && !copied.equals(source.id());
    }

    /**
     * The rule that stops all writes at the source before a promotion would stop them here too. Varve also lacks Kafka's
     * delegation tokens.
     */
    static boolean isCopied(AclBinding acl) {
        ResourceType type = acl.pattern().resourceType();
        boolean stopsWrites = type == ResourceType.TOPIC
                && acl.pattern().patternType() == PatternType.LITERAL
                && acl.pattern().name().equals(ResourcePattern.WILDCARD_RESOURCE)
                && acl.entry().permissionType() == AclPermissionType.DENY
                && acl.entry().operation() == AclOperation.WRITE
                && acl.entry().principal().equals("User:*")
                && acl.entry().host().equals("*");
        return !stopsWrites && !acl.isUnknown() && type != ResourceType.DELEGATION_TOKEN && type != ResourceType.USER;
    }

    /** The mirror has no cluster id yet. The plan has. */
    MirrorPlan plan(Mirror asked) throws IOException {
        Map<String, Object> settings = SourceSettings.forClients(asked);
        try (SourceAdmin source = connect(settings);
                SourceReader reader = new SourceReader(settings, source.clusterId(), READ_PATIENCE_MS)) {
            String clusterId = source.clusterId();
            if (clusterId.equals(ownClusterId)) {
                throw new IOException("--from names this very cluster");
            }
            Mirror mirror = asked.toBuilder()
                    .setClusterId(clusterId)
                    .addAllFinishedTopics(services.image()
                            .mirrors()
                            .getOrDefault(clusterId, asked)
                            .getFinishedTopicsList())
                    .build();
            SourceAdmin.Found<SourceTopic> found = source.topics(wantedBy(mirror, services.image()));
            if (!found.failures().isEmpty()) {
                throw new IOException(found.failures().get(0)
                        + "; grant the user DESCRIBE_CONFIGS and READ, or leave the topic out with --topics");
            }
            if (found.items().isEmpty()) {
                throw new IOException("the source has no topic to copy"
                        + (asked.getTopicRegex().isEmpty()
                                ? ""
                                : " whose whole name matches " + Text.quote(asked.getTopicRegex()))
                        + ", as far as the user may see");
            }
            MirrorPlan.Builder plan = MirrorPlan.newBuilder().setClusterId(clusterId);
            addTopics(plan, found.items(), source, reader);
            addDifferences(plan, mirror, source);
            freeBytes(services).ifPresent(plan::setFreeBytes);
            return plan.build();
        }
    }

    private SourceAdmin connect(Map<String, Object> settings) throws IOException {
        try {
            return new SourceAdmin(settings);
        } catch (IOException e) {
            throw new IOException(
                    "node %d cannot connect to the source: %s; check --from, and the security settings of --from-config"
                            .formatted(services.config().nodeId(), e.getMessage()),
                    e);
        }
    }

    private void addTopics(MirrorPlan.Builder plan, List<SourceTopic> topics, SourceAdmin source, SourceReader reader)
            throws IOException {
        Map<TopicPartition, SourceAdmin.Offsets> offsets = source.offsets(topics.stream()
                .flatMap(topic -> topic.topicPartitions().stream())
                .toList());
        Map<TopicPartition, Long> sizes = source.sizes();
        Map<TopicPartition, Long> unexpired = source.offsetsAt(expiryTimes(topics));
        for (SourceTopic topic : topics) {
            CopiedTopic copied = services.translate(topic);
            MirrorPlan.Topic.Builder planned = copied.toPlan(topic.name(), topic.partitions());
            Optional<TopicImage> here = services.image().topic(topic.name());
            if (here.filter(copy -> copy.isCopyingFrom(plan.getClusterId()) && wasRecreated(topic, copy))
                    .isPresent()) {
                // It must not keep the operator from giving the mirror new credentials.
                plan.addTopics(planned.setResumed(true).addDifferences(RECREATED));
                continue;
            }
            planned.setResumed(requireMayCopy(topic, copied, plan.getClusterId()));
            if (sizes.keySet().containsAll(topic.topicPartitions())) {
                planned.setBytes(topic.topicPartitions().stream()
                        .mapToLong(partition -> sizes.getOrDefault(partition, 0L))
                        .sum());
            }
            long expired = 0;
            for (TopicPartition partition : topic.topicPartitions()) {
                SourceAdmin.Offsets range = requireNonNull(offsets.get(partition));
                long keptFrom = unexpired.getOrDefault(partition, range.logStart());
                expired += Math.max(0, (keptFrom < 0 ? range.endOffset() : keptFrom) - range.logStart());
            }
            if (expired > 0) {
                planned.addDifferences(
                        "the source still has %s older than retention.ms, which will soon be deleted here"
                                .formatted(HumanFormat.count(expired, "record")));
            }
            if (!copied.settings()
                            .getOrDefault(TopicSetting.RETENTION_BYTES.key(), "-1")
                            .equals("-1")
                    && !isVarves(topic)) {
                planned.addDifferences(
                        "retention.bytes is the most that a partition keeps here, and the least at the source");
            }
            // This also shows that the user may read it. The first partition is always among the oldest.
            if (reader.startsInOldFormat(
                    topic.partition(0),
                    requireNonNull(offsets.get(new TopicPartition(topic.name(), 0)))
                            .logStart())) {
                planned.addDifferences(
                        "it has records in a format from before Kafka 0.11, which are converted and so get new checksums");
            }
            plan.addTopics(planned);
        }
    }

    /** Returns whether it is here already. */
    private boolean requireMayCopy(SourceTopic topic, CopiedTopic copied, String clusterId) throws IOException {
        Optional<TopicImage> here = services.image().topic(topic.name());
        try {
            if (here.isPresent()) {
                requireCopyOf(topic, clusterId, here.get());
            } else {
                services.execute(ControllerCommand.newBuilder()
                        .setValidateOnly(true)
                        .setCreateTopic(copied.creation(topic.name(), topic.partitions(), "", topic.id())));
            }
            return here.isPresent();
        } catch (IOException e) {
            throw new IOException(
                    "the topic %s cannot be copied: %s (--topics can leave it out)"
                            .formatted(Text.quote(topic.name()), e.getMessage()),
                    e);
        }
    }

    private static boolean isVarves(SourceTopic topic) {
        return topic.settings().containsKey(TopicSetting.RETENTION_SLACK_RATIO.key());
    }

    /** Kafka keeps a record until its whole segment has expired. */
    private Map<TopicPartition, Long> expiryTimes(List<SourceTopic> topics) {
        Map<TopicPartition, Long> times = new HashMap<>();
        long nowMs = System.currentTimeMillis();
        for (SourceTopic topic : topics) {
            RetentionPolicy policy = CopiedTopic.settingsOf(topic).retention();
            if (policy.limitsTime() && policy.timeMs() < nowMs && !isVarves(topic)) {
                topic.topicPartitions().forEach(partition -> times.put(partition, nowMs - policy.timeMs()));
            }
        }
        return times;
    }

    private void addDifferences(MirrorPlan.Builder plan, Mirror mirror, SourceAdmin source) throws IOException {
        plan.addDifferences("Topics get new ids and leader epochs, so clients must be restarted when they move.");
        plan.addDifferences(
                "Users and their passwords, quotas, transactional ids and groups' own settings are not copied.");
        if (!mirror.getCopyAcls()) {
            plan.addDifferences("ACLs are not copied. --acls copies them.");
            return;
        }
        Collection<AclBinding> acls = source.acls();
        plan.addDifferences("%s will be copied."
                .formatted(HumanFormat.count(
                        acls.stream().filter(MirrorPlanner::isCopied).count(), "ACL")));
        acls.stream()
                .filter(acl -> !isCopied(acl))
                .forEach(acl -> plan.addDifferences(Text.oneLine("The ACL %s is not copied.".formatted(acl))));
    }

    /** Of the brokers' data directories. Empty if any is not known. */
    static OptionalLong freeBytes(MirrorServices services) {
        List<Integer> brokers = services.image().brokers();
        List<NodeStats> nodes =
                services.askAll(RpcMethods.NODE_STATS, NodeStatsRequest.getDefaultInstance()).join().stream()
                        .filter(node -> brokers.contains(node.getNodeId()))
                        .toList();
        List<NodeStats.Directory> directories = nodes.stream()
                .flatMap(node -> node.getDirectoriesList().stream())
                .toList();
        return nodes.size() == brokers.size()
                        && directories.stream().allMatch(directory -> directory.getTotalBytes() > 0)
                ? OptionalLong.of(directories.stream()
                        .mapToLong(NodeStats.Directory::getFreeBytes)
                        .sum())
                : OptionalLong.empty();
    }
}
