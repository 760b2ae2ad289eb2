package dev.varve.replication.replica.budget;

import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Counts one kind of thing that a node's replicas keep on the heap, by topic. A topic's share is three times what is
 * still free, so one topic alone reaches its share at three quarters of the capacity, and leaves the rest to the
 * others. Thread-safe; reading an account takes no lock unless the capacity is exceeded.
 */
public final class TopicBudget {
    private static final int SHARE_OF_FREE = 3;

    /** How much one topic holds. */
    public record Use(String topic, long count) {}

    private static final class Topic {
        final String name;
        final Set<Account> accounts = new LinkedHashSet<>();
        volatile long count;

        Topic(String name) {
            this.name = name;
        }
    }

    private final long capacity;
    private final Map<String, Topic> topics = new LinkedHashMap<>();
    private volatile long total;

    /** Null while it is within its share, as all others then are. */
    private volatile @Nullable Topic heaviest;

    public TopicBudget(long capacity) {
        this.capacity = capacity;
    }

    public long capacity() {
        return capacity;
    }

    public long total() {
        return total;
    }

    /** The topic that holds most, if it has used up its share. */
    public Optional<Use> heaviestOverShare() {
        return Optional.ofNullable(heaviest).map(topic -> new Use(topic.name, topic.count));
    }

    /** {@code wake} is run, on any thread, when the account has an {@link Account#excess}. */
    synchronized Account open(String topic, Runnable wake) {
        Account account = new Account(topics.computeIfAbsent(topic, Topic::new), wake);
        account.topic.accounts.add(account);
        return account;
    }

    private boolean isOverShare(long count) {
        return count >= SHARE_OF_FREE * (capacity - total);
    }

    private synchronized void update(Account account, int count) {
        account.topic.count += count - account.count;
        total += count - account.count;
        account.count = count;
        heaviest = !isOverShare(total)
                ? null
                : topics.values().stream()
                        .max(Comparator.comparingLong(topic -> topic.count))
                        .filter(topic -> isOverShare(topic.count))
                        .orElse(null);
        payer().ifPresent(payer -> payer.wake.run());
    }

    /** While the capacity is exceeded: the largest replica of the heaviest topic. */
    private synchronized Optional<Account> payer() {
        return Optional.ofNullable(heaviest)
                .filter(topic -> total > capacity)
                .flatMap(topic -> topic.accounts.stream().max(Comparator.comparingInt(account -> account.count)));
    }

    /** One replica's part. It belongs to that replica's thread. */
    final class Account {
        private final Topic topic;
        private final Runnable wake;
        private int count;

        private Account(Topic topic, Runnable wake) {
            this.topic = topic;
            this.wake = wake;
        }

        void set(int newCount) {
            if (newCount != count) {
                update(this, newCount);
            }
        }

        boolean isOverShare() {
            return TopicBudget.this.isOverShare(topic.count);
        }

        /** Whether its topic is over its share, and holds at least half as much as any other. */
        boolean isHeavy() {
            Topic most = heaviest;
            return most != null && isOverShare() && 2 * topic.count >= most.count;
        }

        /** How much this replica should give up to bring the node back within its capacity. */
        int excess() {
            boolean pays = total > capacity && payer().filter(this::equals).isPresent();
            return pays ? (int) Math.max(0, Math.min(count, total - capacity)) : 0;
        }

        void close() {
            synchronized (TopicBudget.this) {
                set(0);
                topic.accounts.remove(this);
                if (topic.accounts.isEmpty()) {
                    topics.remove(topic.name);
                }
            }
        }
    }
}
