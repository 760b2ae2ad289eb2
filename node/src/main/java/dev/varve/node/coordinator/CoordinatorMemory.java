package dev.varve.node.coordinator;

import dev.varve.node.limit.Limit;
import dev.varve.node.limit.LimitMonitor;
import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Text;
import java.util.HashMap;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.common.protocol.Errors;
import org.jspecify.annotations.Nullable;

/**
 * Bounds what all the groups of a node, or all its transactional ids, take of the heap. Nothing is ever evicted, because
 * that would lose offsets or transactions. Instead each of them, each client and each user may hold only a share of the
 * room that the others leave, so whoever holds the most is refused first. New ones are refused well before existing ones
 * stop growing. Thread-safe.
 */
public final class CoordinatorMemory {
    /** What is charged for one group or transactional id. Only this class changes it. */
    public static class Account {
        private final String name;
        private long heldBytes;
        private @Nullable Owner owner;

        protected Account(String name) {
            this.name = name;
        }

        public final long heldBytes() {
            return heldBytes;
        }

        /** What its owner's name adds to its size. */
        public final int ownerBytes() {
            return owner == null ? 0 : owner.clientId().length();
        }
    }

    /** Whom an account counts against: the first client to use it since it was loaded. */
    private record Owner(String user, String clientId) {}

    /** The most that each may hold, as a fraction of its own bytes plus the free bytes. */
    private record Shares(double client, double user, double everyone) {}

    /** For the text of a refusal. */
    private record Words(String all, String one, String shareOfHeap, String growth) {}

    private static final Shares FOR_NEW_ACCOUNT = new Shares(0.5, 0.75, 0.875);
    private static final Shares FOR_GROWTH = new Shares(0.75, 0.875, 1);
    private static final double SHARE_OF_ACCOUNT = 0.5;

    private final long capacity;
    private final Limit limit;
    private final Words words;
    private final Map<Owner, Long> ofClient = new HashMap<>();
    private final Map<String, Long> ofUser = new HashMap<>();
    private long used;

    private CoordinatorMemory(long capacity, Limit limit, Words words) {
        this.capacity = capacity;
        this.limit = limit;
        this.words = words;
    }

    public static CoordinatorMemory forGroups(long capacity, LimitMonitor limits) {
        return new CoordinatorMemory(
                capacity,
                limits.named("group_memory"),
                new Words("consumer groups", "group", "an eighth", "more members and offsets"));
    }

    public static CoordinatorMemory forTransactions(long capacity, LimitMonitor limits) {
        return new CoordinatorMemory(
                capacity,
                limits.named("transaction_memory"),
                new Words("transactional ids", "transactional id", "a sixteenth", "more partitions in transactions"));
    }

    /** Does nothing if the account has an owner. */
    public synchronized void assignOwner(Account account, ClientInfo caller) {
        if (account.owner == null) {
            account.owner = new Owner(caller.user(), caller.clientId());
            charge(account.owner, account.heldBytes);
        }
    }

    /** Throws an error that every client retries. What does not grow is never refused. */
    public void requireRoom(Account account, long bytes) {
        requireRoom(account, bytes, Errors.COORDINATOR_NOT_AVAILABLE);
    }

    public void requireRoom(Account account, long bytes, Errors otherwise) {
        refusal(account, bytes).ifPresent(effect -> {
            throw otherwise.exception(effect);
        });
    }

    /** For growth that no request waits for. */
    public boolean hasRoom(Account account, long bytes) {
        return refusal(account, bytes).isEmpty();
    }

    private synchronized Optional<String> refusal(Account account, long bytes) {
        if (bytes <= 0) {
            return Optional.empty();
        }
        Shares shares = account.heldBytes == 0 ? FOR_NEW_ACCOUNT : FOR_GROWTH;
        Owner owner = account.owner;
        String holder;
        if (exceeds(account.heldBytes, bytes, SHARE_OF_ACCOUNT)) {
            holder = "the " + words.one() + " " + Text.quote(account.name);
        } else if (owner != null && exceeds(ofClient.getOrDefault(owner, 0L), bytes, shares.client())) {
            holder = "the client %s of %s".formatted(Text.quote(owner.clientId()), owner.user());
        } else if (owner != null && exceeds(ofUser.getOrDefault(owner.user(), 0L), bytes, shares.user())) {
            holder = owner.user();
        } else if (exceeds(used, bytes, shares.everyone())) {
            holder = "every client";
        } else {
            return Optional.empty();
        }
        String effect = "%s take %s of %s, %s of the heap, so %s is refused %s"
                .formatted(
                        words.all(),
                        HumanFormat.size(used),
                        HumanFormat.size(capacity),
                        words.shareOfHeap(),
                        holder,
                        account.heldBytes == 0 ? "new " + words.one() + "s" : words.growth());
        limit.reached(effect);
        return Optional.of(effect);
    }

    private boolean exceeds(long held, long more, double share) {
        return held + more > share * (held + capacity - used);
    }

    /** Notes that an account has grown, or with a negative number shrunk. */
    public synchronized void add(Account account, long bytes) {
        used += bytes;
        account.heldBytes += bytes;
        if (account.owner != null) {
            charge(account.owner, bytes);
        }
    }

    public synchronized long used() {
        return used;
    }

    private void charge(Owner owner, long bytes) {
        ofClient.merge(owner, bytes, Long::sum);
        ofClient.remove(owner, 0L);
        ofUser.merge(owner.user(), bytes, Long::sum);
        ofUser.remove(owner.user(), 0L);
    }
}
