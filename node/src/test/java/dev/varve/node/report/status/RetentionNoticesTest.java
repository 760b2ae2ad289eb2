package dev.varve.node.report.status;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.proto.operations.ClusterStatus;
import dev.varve.proto.operations.HoldWarning;
import dev.varve.proto.operations.NodeHealth;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

class RetentionNoticesTest {
    private static List<String> noticesOf(NodeHealth.Builder... nodes) {
        ClusterStatus.Builder status = ClusterStatus.newBuilder();
        Stream.of(nodes).forEach(status::addNodes);
        return RetentionNotices.in(status.build()).stream().map(Notice::text).toList();
    }

    private static NodeHealth.Builder node(boolean hasConsent, long releasableBytes, long exhaustedInMs) {
        NodeHealth.Builder node = NodeHealth.newBuilder();
        node.addDirectoriesBuilder()
                .setPath("/data")
                .getBudgetBuilder()
                .setBudgetBytes(1000)
                .setUsedBytes(940)
                .setHasConsent(hasConsent)
                .getOutlookBuilder()
                .setReleasableBytes(releasableBytes)
                .setExhaustedInMs(exhaustedInMs);
        return node;
    }

    @Test
    void aBudgetIsMentionedOnlyWhenItsConsentingDataRunsOut() {
        assertThat(noticesOf(node(true, 500, 900_000_000))).isEmpty();
        assertThat(noticesOf(node(false, 0, 1000))).isEmpty();
        assertThat(noticesOf(node(true, 500, 7_200_000)))
                .singleElement()
                .asString()
                .contains("440 B", "in 2h", "the disk fills up");
        assertThat(noticesOf(node(true, 10, 900_000_000)))
                .singleElement()
                .asString()
                .contains("930 B");
    }

    @Test
    void eachGroupIsNamedOnceWithTheWorstThatAnyNodeSees() {
        HoldWarning.Builder hold = HoldWarning.newBuilder().setTopic("orders").setGroup("billing");

        assertThat(noticesOf(
                        NodeHealth.newBuilder()
                                .addHolds(hold.setKind(HoldWarning.Kind.BEHIND).build()),
                        NodeHealth.newBuilder()
                                .addHolds(hold.setKind(HoldWarning.Kind.NEAR_DISK_BUDGET)
                                        .build())))
                .singleElement()
                .asString()
                .contains("'billing'", "a disk budget will soon delete");
    }
}
