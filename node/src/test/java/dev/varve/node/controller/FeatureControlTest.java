package dev.varve.node.controller;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.node.metadata.FeatureLevel;
import dev.varve.node.metadata.MetadataImage;
import dev.varve.proto.common.NodeInfo;
import dev.varve.proto.metadata.ControllerCommand;
import dev.varve.proto.metadata.ControllerReply;
import dev.varve.proto.metadata.MetadataEvent;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.apache.kafka.common.protocol.Errors;
import org.junit.jupiter.api.Test;

/** Three nodes at feature level 1, of which the first two have been upgraded. */
class FeatureControlTest {
    private MetadataImage image = MetadataImage.EMPTY.apply(
            MetadataEvent.newBuilder().setFeatureLevel(1).build());
    private final Set<Integer> live = new HashSet<>(Set.of(1, 2, 3));

    FeatureControlTest() {
        List.of(node(1, 2), node(2, 2), node(3, 1)).forEach(this::register);
    }

    @Test
    void aLevelIsFinalizedOnlyOnceEveryNodeSupportsIt() {
        assertThat(finalizeLevel(2).getErrorMessage()).endsWith("needs a newer release of Varve on node 3.");
        assertThat(image.featureLevel()).isEqualTo(1);

        register(node(3, 2));
        assertThat(finalizeLevel(2).getErrorCode()).isZero();
        assertThat(image.featureLevel()).isEqualTo(2);
        assertThat(finalizeLevel(2).getErrorCode()).as("a retry").isZero();
    }

    @Test
    void aNodeThatHasGoneBackIsInTheWayBeforeAndAfterItRegistersAgain() {
        register(node(3, 2));
        assertThat(finalizeLevel(2, node(2, 1)).getErrorMessage()).endsWith("on node 2.");

        register(node(2, 1));
        assertThat(finalizeLevel(2).getErrorMessage()).endsWith("on node 2.");
        assertThat(image.featureLevel()).isEqualTo(1);
    }

    @Test
    void anOldNodeThatIsStillJoiningIsInTheWay() {
        register(node(3, 2));
        assertThat(finalizeLevel(2, node(4, 1)).getErrorMessage()).endsWith("on node 4.");
    }

    @Test
    void anOldNodeIsPassedOverOnlyIfItIsBothDrainedAndDown() {
        live.remove(3);
        assertThat(finalizeLevel(2).getErrorMessage()).contains("start node 3 with it", "varve cluster drain");

        live.add(3);
        run(ControllerCommand.newBuilder()
                .setDrain(ControllerCommand.Drain.newBuilder().setNodeId(3)));
        assertThat(finalizeLevel(2).getErrorMessage()).endsWith("on node 3.");

        live.remove(3);
        assertThat(finalizeLevel(2).getErrorCode()).isZero();
    }

    @Test
    void aNodeWhoseRangeLacksTheFinalizedLevelCannotRegister() {
        assertThat(register(node(4, 2).toBuilder().setMinFeatureLevel(2).build())
                        .getErrorCode())
                .isEqualTo(Errors.UNSUPPORTED_VERSION.code());
        assertThat(finalizeLevel(2, node(3, 2)).getErrorCode()).isZero();

        assertThat(register(node(2, 1)).getErrorMessage()).contains("at feature level 2", "node 2");
        assertThat(image.nodes().keySet()).containsExactly(1, 2, 3);
        assertThat(image.nodes().get(2).getMaxFeatureLevel()).isEqualTo(2);
    }

    @Test
    void theLevelNeitherGoesDownNorBeyondWhatTheControllerKnows() {
        finalizeLevel(2, node(3, 2));
        assertThat(finalizeLevel(1).getErrorMessage()).contains("cannot go down to 1");

        int future = FeatureLevel.NEWEST.number() + 1;
        assertThat(finalizeLevel(future, node(1, future), node(2, future), node(3, future))
                        .getErrorCode())
                .isEqualTo(Errors.INVALID_UPDATE_VERSION.code());
        assertThat(image.featureLevel()).isEqualTo(2);
    }

    private static NodeInfo node(int id, int maxLevel) {
        return NodeInfo.newBuilder().setNodeId(id).setMaxFeatureLevel(maxLevel).build();
    }

    private ControllerReply register(NodeInfo node) {
        return run(ControllerCommand.newBuilder().setRegisterNode(node));
    }

    private ControllerReply finalizeLevel(int level, NodeInfo... running) {
        return run(ControllerCommand.newBuilder()
                .setFinalizeFeatureLevel(ControllerCommand.FinalizeFeatureLevel.newBuilder()
                        .setLevel(level)
                        .addAllRunning(List.of(running))));
    }

    private ControllerReply run(ControllerCommand.Builder command) {
        ControllerResult result = new ControllerStateMachine(image, live, TestQuorum.NONE).decide(command.build());
        result.events().forEach(event -> image = image.apply(event));
        return result.reply();
    }
}
