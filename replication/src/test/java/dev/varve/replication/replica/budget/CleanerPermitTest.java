package dev.varve.replication.replica.budget;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import org.junit.jupiter.api.Test;

class CleanerPermitTest {
    private final List<Integer> paced = new ArrayList<>();
    private final CleanerPermit permit = new CleanerPermit(paced::add);
    private final Runnable holder = new CountDownLatch(1)::countDown;
    private final Runnable waiter = new CountDownLatch(1)::countDown;

    @Test
    void aPassDoesNotPauseWhileAReplicaWithADeadlineWaitsForIt() {
        permit.take(holder);
        permit.take(waiter);
        permit.pace(1);
        permit.hurry(waiter);
        permit.pace(2);
        permit.leave(holder);
        permit.pace(3);
        permit.leave(waiter);
        permit.pace(4);

        assertThat(paced).containsExactly(1, 4);
    }

    @Test
    void aReplicaThatHasLeftHurriesNobody() {
        permit.take(holder);
        permit.hurry(waiter);
        permit.pace(1);

        assertThat(paced).containsExactly(1);
    }
}
