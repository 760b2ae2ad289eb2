package dev.varve.node.kafka.net;

import dev.varve.node.limit.Limit;
import dev.varve.node.util.HumanFormat;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.function.Consumer;

/**
 * Bounds the memory that slow clients can pin. Waiting for room, as Kafka's memory pool does, would let a few of them
 * stall all others. So when the memory runs out, it closes the connections with the largest product of bytes held and
 * time held. Thread-safe.
 */
final class ClientMemoryLimiter {
    private final long limit;
    private final String what;
    private final Limit monitored;
    private final Set<Account> holders = new HashSet<>();
    private long total;
    /** The part of the total that evicted connections have yet to give back. */
    private long evictedBytes;

    ClientMemoryLimiter(long limit, String what, Limit monitored) {
        this.monitored = monitored;
        this.limit = limit;
        this.what = what;
    }

    /**
     * Opens one connection's account. {@code evict} is called with the reason, on any thread, if the connection must
     * close.
     */
    Account open(Consumer<String> evict) {
        return new Account(evict);
    }

    final class Account {
        private final Consumer<String> evict;
        private long held;
        private long sinceNanos;
        private boolean evicted;

        private Account(Consumer<String> evict) {
            this.evict = evict;
        }

        /**
         * Charges bytes, or releases them if the number is negative. Returns false if this connection has been
         * evicted.
         */
        boolean add(long bytes) {
            List<Account> victims = new ArrayList<>(0);
            boolean stays;
            synchronized (ClientMemoryLimiter.this) {
                charge(bytes);
                while (bytes > 0 && total - evictedBytes > limit) {
                    long nowNanos = System.nanoTime();
                    victims.add(Collections.max(
                                    holders,
                                    Comparator.comparingDouble(
                                            each -> (double) each.held * (nowNanos - each.sinceNanos + 1)))
                            .markEvicted());
                }
                if (bytes > 0 && total > 2 * limit && !evicted) {
                    victims.add(markEvicted());
                }
                stays = !evicted;
            }
            for (Account victim : victims) {
                String reason = "the node's %s for %s are used up".formatted(HumanFormat.size(limit), what);
                monitored.reached(reason + ", so the connections that have held the most for the longest are closed");
                victim.evict.accept(reason);
            }
            return stays;
        }

        private void charge(long bytes) {
            if (held == 0 && bytes > 0 && !evicted) {
                sinceNanos = System.nanoTime();
                holders.add(this);
            }
            held += bytes;
            total += bytes;
            evictedBytes += evicted ? bytes : 0;
            if (held == 0) {
                holders.remove(this);
            }
        }

        private Account markEvicted() {
            evicted = true;
            evictedBytes += held;
            holders.remove(this);
            return this;
        }
    }
}
