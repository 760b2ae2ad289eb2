package dev.varve.node.report.retention;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.proto.admin.InspectResponse;
import dev.varve.proto.admin.ReplicaReport;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import org.junit.jupiter.api.Test;

/** Dry runs on three replicas, each with 3,000 records of 1,000 bytes in its active segment, all stamped in 1970. */
class ExplainerTest {
    private static final long NOW_MS = 1_800_000_000_000L;

    @Test
    void aSizeLimitInsideTheActiveSegmentOfALivePartitionIsAnEstimateWithAnUpperBound() {
        assertThat(dryRun(3, Map.of("retention.bytes", "200000")).wouldDelete())
                .isEqualTo(new Explanation.DryRun(0, 2820, false, 2999, 3 * 2_820_000, null));
    }

    @Test
    void anActiveSegmentThatHasExpiredByItsTimestampsGoesAtOnce() {
        assertThat(requireNonNull(dryRun(3, Map.of("retention.ms", "3600000")).wouldDelete())
                        .toOffset())
                .isZero();
        assertThat(dryRun(3, Map.of("retention.timestamp.source", "record")).wouldDelete())
                .isEqualTo(new Explanation.DryRun(0, 3000, true, 3000, 3 * 3_000_000, null));
    }

    @Test
    void withoutAMajorityNeitherTheOutcomeNorTheSilentReplicasSizesAreKnown() {
        Explanation explanation = dryRun(1, Map.of("retention.bytes", "200000"));

        assertThat(explanation.wouldDelete()).isNull();
        assertThat(explanation.notes()).singleElement().asString().contains("not known", "only 1 of 3");
        assertThat(explanation.replicas())
                .extracting(Explanation.Replica::bytes)
                .containsExactly(3_000_000L, null, null);
    }

    @Test
    void withNoReplicaAnsweringNoFigureIsZero() {
        Explanation explanation = dryRun(0, Map.of());

        assertThat(explanation.state()).isEqualTo("unknown");
        assertThat(List.of(explanation.nowMs(), explanation.logStart(), explanation.endOffset(), explanation.offset()))
                .containsOnly(-1L);
    }

    private static Explanation dryRun(int answered, Map<String, String> changes) {
        InspectResponse.Builder response = InspectResponse.newBuilder();
        for (int node = 1; node <= 3; node++) {
            ReplicaReport.Builder report = response.addReplicasBuilder().setNodeId(node);
            if (node > answered) {
                report.setProblem("cannot be reached");
                continue;
            }
            // Under a size limit, the newest records are on their way to a majority.
            report.setNowMs(NOW_MS)
                    .setLeading(node == 1)
                    .setCommitOffset(changes.containsKey("retention.bytes") ? 2990 : 3000)
                    .putSettings("retention.timestamp.source", "arrival")
                    .addSegmentsBuilder()
                    .setEndOffset(3000)
                    .setSizeBytes(3_000_000)
                    .setFirstArrivalMs(NOW_MS - 60_000)
                    .setLastArrivalMs(NOW_MS);
        }
        return Explainer.explain(
                PartitionReport.of("orders", response.build(), changes).get(0), OptionalLong.empty(), true);
    }
}
