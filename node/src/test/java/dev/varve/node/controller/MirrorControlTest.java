package dev.varve.node.controller;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.node.metadata.TopicImage;
import dev.varve.proto.common.Id;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.metadata.AccessChanged;
import dev.varve.proto.metadata.Acl;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.MetadataEvent;
import dev.varve.proto.metadata.Mirror;
import dev.varve.proto.metadata.TopicCopy;
import dev.varve.replication.Protos;
import dev.varve.replication.replica.WriteMode;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class MirrorControlTest {

    private static final Mirror MIRROR = Mirror.newBuilder()
            .setClusterId("source")
            .putClientSettings("sasl.jaas.config", "a-secret")
            .build();

    private MetadataImage image = MetadataImage.EMPTY.apply(MetadataEvent.newBuilder()
            .setFeatureLevel(FeatureLevel.NEWEST.number())
            .build());
    private final Id topicId = Protos.toProto(Protos.randomId());

    @BeforeEach
    void startMirror() {
        run(command()
                .setRegisterNode(NodeInfo.newBuilder()
                        .setNodeId(1)
                        .setMaxFeatureLevel(FeatureLevel.NEWEST.number())
                        .addDirectoryIds(topicId)));
        run(command().setStartMirror(MIRROR));
        assertThat(create()).isEmpty();
    }

    private static ControllerCommand.Builder command() {
        return ControllerCommand.newBuilder();
    }

    /** Returns the refusal. Every image must survive a snapshot. */
    private String run(ControllerCommand.Builder command) {
        ControllerResult result = new ControllerStateMachine(image, Set.of(1), TestQuorum.NONE).decide(command.build());
        result.events().forEach(event -> image = image.apply(event));
        image.snapshot().forEach(event -> image = image.apply(event));
        return result.reply().getErrorMessage();
    }

    private String create() {
        Map<String, String> settings = Map.of("retention.ms", "1000", "segment.ms", "5000");
        return run(command()
                .setCreateTopic(ControllerCommand.CreateTopic.newBuilder()
                        .setTopicId(topicId)
                        .setName("orders")
                        .setPartitions(1)
                        .setReplicationFactor(1)
                        .putAllSettings(settings)
                        .setCopy(TopicCopy.newBuilder().setClusterId("source").putAllCopiedSettings(settings))));
    }

    private String copySettings(Map<String, String> settings) {
        return run(command()
                .setUpdateCopy(ControllerCommand.UpdateCopy.newBuilder()
                        .setTopicId(topicId)
                        .setSettings(TopicCopy.newBuilder().putAllCopiedSettings(settings))));
    }

    private TopicImage orders() {
        return image.topic("orders").orElseThrow();
    }

    @Test
    void aSettingFollowsTheSourceOnlyWhenItChangesThere() {
        run(command()
                .setAlterSettings(ControllerCommand.AlterSettings.newBuilder()
                        .setTopicId(topicId)
                        .addChanges(ControllerCommand.Change.newBuilder()
                                .setName("retention.ms")
                                .setValue("-1"))));

        copySettings(Map.of("retention.ms", "1000", "max.message.bytes", "99"));
        assertThat(orders().settings()).isEqualTo(Map.of("retention.ms", "-1", "max.message.bytes", "99"));

        copySettings(Map.of("retention.ms", "2000", "max.message.bytes", "99"));
        assertThat(orders().settings()).containsEntry("retention.ms", "2000");
    }

    @Test
    void aPromotionIsFinalAndItsTopicDoesNotComeBackOnceDeleted() {
        run(command().setDeleteTopic(topicId));
        assertThat(create()).as("before its promotion it is copied again").isEmpty();
        long version = orders().configVersion();

        run(command()
                .setBeginPromotion(ControllerCommand.BeginPromotion.newBuilder().addTopicIds(topicId)));
        assertThat(orders().configVersion()).isGreaterThan(version);
        assertThat(copySettings(Map.of())).contains("promoted");
        for (long end : List.of(7L, 9L)) {
            run(command()
                    .setFinishPromotion(ControllerCommand.FinishPromotion.newBuilder()
                            .setTopicId(topicId)
                            .addCopiedBelow(end)));
        }
        run(command()
                .setBeginPromotion(ControllerCommand.BeginPromotion.newBuilder().addTopicIds(topicId)));
        assertThat(orders().mode()).isEqualTo(WriteMode.CLIENTS);
        assertThat(orders().copy().orElseThrow().getCopiedBelowList()).containsExactly(7L);

        run(command().setDeleteTopic(topicId));
        run(command().setStartMirror(MIRROR));
        assertThat(create()).contains("promoted and deleted");
        assertThat(image.toString()).doesNotContain("a-secret");
    }

    @Test
    void aMirrorRemovesOnlyTheAclsThatItHasAdded() {
        Acl own = Acl.newBuilder().setName("own").build();
        Acl copied = Acl.newBuilder().setName("copied").build();
        run(command().setChangeAcls(AccessChanged.newBuilder().addAddedAcls(own)));

        run(command().setCopyAcls(MIRROR.toBuilder().addCopiedAcls(own).addCopiedAcls(copied)));
        assertThat(image.access().allAcls()).containsExactlyInAnyOrder(own, copied);

        run(command().setCopyAcls(MIRROR));
        assertThat(image.access().allAcls()).containsExactly(own);
    }
}
