package dev.varve.replication.replica;

import static org.assertj.core.api.Assertions.assertThat;

import dev.varve.replication.PartitionId;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.junit.jupiter.api.Test;

class GroupOffsetCacheTest {
    private static final PartitionId ORDERS = new PartitionId(new UUID(1, 1), 0);
    private static final List<String> BILLING = List.of("billing");

    private long nowMs;
    private final GroupOffsetCache cache = new GroupOffsetCache(() -> nowMs);

    private void answer(long askedAtMs, long offset) {
        cache.put("billing", new GroupOffsetCache.Answer(askedAtMs, true, Map.of(ORDERS, offset)));
    }

    @Test
    void anAnswerAgesFromItsQuestionAndItsExpiryIsNews() {
        nowMs = GroupOffsetCache.VALID_MS;
        answer(0, 7);
        assertThat(cache.take(ORDERS, BILLING)).isEqualTo(Map.of("billing", 7L));
        assertThat(cache.hasNewsFor(ORDERS, BILLING)).isFalse();

        nowMs++;
        assertThat(cache.hasNewsFor(ORDERS, BILLING)).isTrue();
        assertThat(cache.take(ORDERS, BILLING)).isEmpty();
    }

    @Test
    void aLateAnswerDoesNotUndoAReset() {
        nowMs = 600;
        answer(500, 2);
        answer(0, 7);

        assertThat(cache.take(ORDERS, BILLING)).isEqualTo(Map.of("billing", 2L));
    }
}
