package dev.varve.node.controller;

import static java.util.stream.Collectors.toSet;

import dev.varve.node.config.TopicSettings;
import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.TopicImage;
import dev.varve.proto.common.Id;
import dev.varve.proto.metadata.AccessChanged;
import dev.varve.proto.metadata.Acl;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.CopyChanged;
import dev.varve.proto.metadata.MetadataEvent;
import dev.varve.proto.metadata.Mirror;
import dev.varve.proto.metadata.TopicCopy;
import dev.varve.proto.metadata.TopicSettingsChanged;
import dev.varve.replication.Protos;
import dev.varve.replication.replica.WriteMode;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.kafka.common.errors.InvalidRequestException;
import org.apache.kafka.common.errors.PolicyViolationException;
import org.apache.kafka.common.errors.UnknownTopicOrPartitionException;

/** The controller's rules for mirrors, and for the topics that they and restores make. All are idempotent. */
record MirrorControl(MetadataImage image) {

    /** Each takes threads and buffers on every node. */
    static final int MAX_MIRRORS = 4;

    ControllerResult start(Mirror asked) {
        image.require(FeatureLevel.MIRRORS, "a mirror");
        Mirror known = image.mirrors().get(asked.getClusterId());
        if (known == null && image.mirrors().size() >= MAX_MIRRORS) {
            throw new PolicyViolationException(
                    "A cluster mirrors at most %d others. Stop one with 'varve mirror stop'.".formatted(MAX_MIRRORS));
        }
        Mirror.Builder next = asked.toBuilder().clearCopiedAcls().clearFinishedTopics();
        if (known != null) {
            next.addAllCopiedAcls(known.getCopiedAclsList()).addAllFinishedTopics(known.getFinishedTopicsList());
        }
        return ControllerResult.write(MetadataEvent.newBuilder().setMirrorChanged(next));
    }

    ControllerResult stop(String clusterId) {
        return image.mirrors().containsKey(clusterId)
                ? ControllerResult.write(MetadataEvent.newBuilder().setMirrorRemoved(clusterId))
                : ControllerResult.NOTHING_TO_DO;
    }

    void requireMayCopy(String name, TopicCopy copy) {
        image.require(FeatureLevel.MIRRORS, "a copy of another cluster's topic");
        if (!copy.getClusterId().isEmpty()
                && running(copy.getClusterId()).getFinishedTopicsList().contains(name)) {
            throw new InvalidRequestException("The topic '%s' has been promoted and deleted.".formatted(name));
        }
    }

    /** A topic that is deleted before its promotion is copied again. One that is deleted after it must stay gone. */
    Optional<MetadataEvent.Builder> onDeleting(TopicImage topic) {
        return topic.copy()
                .filter(copy -> topic.mode() != WriteMode.COPYING)
                .map(copy -> image.mirrors().get(copy.getClusterId()))
                .map(mirror -> MetadataEvent.newBuilder()
                        .setMirrorChanged(mirror.toBuilder().addFinishedTopics(topic.name())));
    }

    TopicImage copying(Id topicId) {
        return image.topic(Protos.fromProto(topicId))
                .filter(topic -> topic.mode() == WriteMode.COPYING)
                .orElseThrow(() -> new InvalidRequestException("The topic has been promoted or deleted."));
    }

    ControllerResult update(TopicImage topic, ControllerCommand.UpdateCopy update) {
        TopicCopy copy = topic.copy().orElseThrow();
        if (update.hasFailure()) {
            return copy.getFailure().isEmpty()
                    ? ControllerResult.write(changed(topic, copy.toBuilder().setFailure(update.getFailure())))
                    : ControllerResult.NOTHING_TO_DO;
        }
        Map<String, String> before = copy.getCopiedSettingsMap();
        Map<String, String> now = update.getSettings().getCopiedSettingsMap();
        Map<String, String> settings = new HashMap<>(topic.settings());
        before.forEach((name, value) -> {
            if (!now.containsKey(name)) {
                settings.remove(name, value);
            }
        });
        now.forEach((name, value) -> {
            if (!value.equals(before.get(name))) {
                settings.put(name, value);
            }
        });
        return now.equals(before)
                ? ControllerResult.NOTHING_TO_DO
                : ControllerResult.writeAll(List.of(
                        changed(topic, copy.toBuilder().clearCopiedSettings().putAllCopiedSettings(now)),
                        MetadataEvent.newBuilder()
                                .setTopicSettingsChanged(TopicSettingsChanged.newBuilder()
                                        .setTopicId(update.getTopicId())
                                        .putAllSettings(TopicSettings.validate(settings)))));
    }

    /** An ACL that was here before the mirror added it is the operator's, and stays. One that the operator removes does not come back. */
    ControllerResult copyAcls(Mirror source) {
        Mirror mirror = running(source.getClusterId());
        Set<Acl> wanted = Set.copyOf(source.getCopiedAclsList());
        Set<Acl> copied = Set.copyOf(mirror.getCopiedAclsList());
        Set<Acl> present = image.access().allAcls().collect(toSet());
        List<Acl> added = source.getCopiedAclsList().stream()
                .filter(acl -> !copied.contains(acl) && !present.contains(acl))
                .toList();
        List<Acl> removed = mirror.getCopiedAclsList().stream()
                .filter(acl -> !wanted.contains(acl))
                .toList();
        ControllerResult access = AccessChanges.changeAcls(
                AccessChanged.newBuilder()
                        .addAllAddedAcls(added)
                        .addAllRemovedAcls(removed)
                        .build(),
                image.access());
        return access.events().isEmpty()
                ? access
                : ControllerResult.writeAll(List.of(
                        access.events().get(0).toBuilder(),
                        MetadataEvent.newBuilder()
                                .setMirrorChanged(mirror.toBuilder()
                                        .clearCopiedAcls()
                                        .addAllCopiedAcls(mirror.getCopiedAclsList().stream()
                                                .filter(wanted::contains)
                                                .toList())
                                        .addAllCopiedAcls(added))));
    }

    ControllerResult beginPromotion(ControllerCommand.BeginPromotion request) {
        return ControllerResult.writeAll(request.getTopicIdsList().stream()
                .distinct()
                .map(this::existing)
                .filter(topic -> topic.mode() == WriteMode.COPYING)
                .map(topic ->
                        changed(topic, topic.copy().orElseThrow().toBuilder().setPhase(TopicCopy.Phase.PROMOTING)))
                .toList());
    }

    ControllerResult finishPromotion(ControllerCommand.FinishPromotion request) {
        TopicImage topic = existing(request.getTopicId());
        if (topic.mode() != WriteMode.PROMOTING) {
            return ControllerResult.NOTHING_TO_DO;
        }
        if (request.getCopiedBelowCount() != topic.partitions().size()) {
            throw new InvalidRequestException("A promotion needs an offset for each partition.");
        }
        return ControllerResult.write(changed(
                topic,
                topic.copy().orElseThrow().toBuilder()
                        .setPhase(TopicCopy.Phase.PROMOTED)
                        .clearCopiedSettings()
                        .clearFailure()
                        .addAllCopiedBelow(request.getCopiedBelowList())));
    }

    private TopicImage existing(Id topicId) {
        return image.topic(Protos.fromProto(topicId))
                .orElseThrow(() -> new UnknownTopicOrPartitionException("The topic does not exist."));
    }

    private Mirror running(String clusterId) {
        return Optional.ofNullable(image.mirrors().get(clusterId))
                .orElseThrow(() -> new InvalidRequestException("The mirror has been stopped."));
    }

    private static MetadataEvent.Builder changed(TopicImage topic, TopicCopy.Builder copy) {
        return MetadataEvent.newBuilder()
                .setCopyChanged(CopyChanged.newBuilder()
                        .setTopicId(Protos.toProto(topic.id()))
                        .setCopy(copy));
    }
}
