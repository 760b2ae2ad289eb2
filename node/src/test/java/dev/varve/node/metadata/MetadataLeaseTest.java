package dev.varve.node.metadata;

import static dev.varve.node.metadata.MetadataLease.DURATION_MS;
import static dev.varve.node.metadata.MetadataLease.NEVER;
import static dev.varve.node.metadata.MetadataLease.State.BEHIND;
import static dev.varve.node.metadata.MetadataLease.State.CONFIRMED;
import static dev.varve.node.metadata.MetadataLease.State.UNCONFIRMED;
import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import org.junit.jupiter.api.Test;

class MetadataLeaseTest {
    private static final ImageVersion SAME = version(5);

    private final MetadataLease lease = new MetadataLease();

    private static ImageVersion version(long sequenceNr) {
        return new ImageVersion(0, sequenceNr);
    }

    @Test
    void itRunsOutOnANodeThatHearsNobody() {
        assertThat(lease.stateAt(0)).isEqualTo(UNCONFIRMED);
        lease.confirm(0);
        assertThat(lease.stateAt(DURATION_MS - 1)).isEqualTo(CONFIRMED);
        assertThat(lease.stateAt(DURATION_MS)).isEqualTo(UNCONFIRMED);
    }

    @Test
    void itTravelsAlongAChainAndNodesThatHearOnlyEachOtherCannotRenewIt() {
        List<MetadataLease> chain = List.of(lease, new MetadataLease(), new MetadataLease());
        long cutMs = 3 * DURATION_MS;
        for (long nowMs = 0; nowMs <= cutMs + DURATION_MS; nowMs += 1000) {
            if (nowMs <= cutMs) {
                lease.confirm(nowMs);
            }
            for (int node = 2; node > 0; node--) {
                chain.get(node).onReport(node - 1, SAME, chain.get(node - 1).confirmedAtMs(), SAME, nowMs);
                chain.get(node - 1).onReport(node, SAME, chain.get(node).confirmedAtMs(), SAME, nowMs);
            }
            if (nowMs > 0 && nowMs <= cutMs) {
                assertThat(chain.get(2).stateAt(nowMs)).isEqualTo(CONFIRMED);
            }
        }
        assertThat(chain).allMatch(each -> each.stateAt(cutMs + DURATION_MS) == UNCONFIRMED);
    }

    @Test
    void aPeerThatIsAheadConfirmsNothingUntilItsImageIsReached() {
        lease.confirm(0);
        lease.onReport(2, version(6), 2000, SAME, 2000);
        assertThat(lease.stateAt(DURATION_MS - 1)).isEqualTo(CONFIRMED);
        assertThat(lease.stateAt(DURATION_MS)).isEqualTo(BEHIND);

        lease.onImage(version(6));

        assertThat(lease.stateAt(DURATION_MS)).isEqualTo(CONFIRMED);
        assertThat(lease.stateAt(DURATION_MS + 2000)).isEqualTo(UNCONFIRMED);
    }

    @Test
    void aNodeThatIsAlwaysALittleBehindABusyLeaderKeepsIt() {
        lease.confirm(0);
        for (long second = 3; second < 60; second++) {
            lease.onReport(2, version(second), second * 1000, version(second - 3), second * 1000);
            assertThat(lease.stateAt(second * 1000)).isEqualTo(CONFIRMED);
        }
    }

    @Test
    void aLaterEraIsAheadWhateverItsSequenceNumber() {
        lease.onReport(2, version(9), NEVER, new ImageVersion(1, 3), 0);
        assertThat(lease.stateAt(0)).isEqualTo(UNCONFIRMED);
        lease.onReport(2, new ImageVersion(2, 1), 0, new ImageVersion(1, 3), 0);
        assertThat(lease.stateAt(0)).isEqualTo(BEHIND);
    }
}
