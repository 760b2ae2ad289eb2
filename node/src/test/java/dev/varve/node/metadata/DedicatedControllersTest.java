package dev.varve.node.metadata;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.metadata.MetadataEvent;
import org.junit.jupiter.api.Test;

class DedicatedControllersTest {
    private static final NodeInfo COMBINED = NodeInfo.newBuilder().setNodeId(1).build();
    private static final NodeInfo DEDICATED =
            COMBINED.toBuilder().setControllerOnly(true).build();

    @Test
    void oneNeedsTheSecondFeatureLevel() {
        assertThat(DedicatedControllers.objectionTo(COMBINED, atLevel(1))).isEmpty();
        assertThat(DedicatedControllers.objectionTo(DEDICATED, atLevel(1)).orElseThrow())
                .contains("varve cluster upgrade");
        assertThat(DedicatedControllers.objectionTo(DEDICATED, atLevel(2))).isEmpty();
    }

    @Test
    void aNodeThatHasReplicasCannotBecomeOne() {
        MetadataEvent.Builder created = MetadataEvent.newBuilder();
        created.getTopicCreatedBuilder()
                .setName("orders")
                .addPartitionsBuilder()
                .addReplicasBuilder()
                .getReplicaBuilder()
                .setNodeId(1)
                .setId(5);

        assertThat(DedicatedControllers.objectionTo(DEDICATED, atLevel(2).apply(created.build()))
                        .orElseThrow())
                .contains("the topic orders", "varve cluster drain 1");
    }

    private static MetadataImage atLevel(int level) {
        return MetadataImage.EMPTY
                .apply(MetadataEvent.newBuilder().setFeatureLevel(level).build())
                .apply(MetadataEvent.newBuilder().setNodeRegistered(COMBINED).build());
    }
}
