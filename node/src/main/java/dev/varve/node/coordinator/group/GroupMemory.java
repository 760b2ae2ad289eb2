package dev.varve.node.coordinator.group;

import dev.varve.node.limit.Limit;
import dev.varve.node.limit.LimitMonitor;
import dev.varve.node.util.HumanFormat;
import dev.varve.node.util.Text;
import java.util.HashMap;
import java.util.Map;
import org.apache.kafka.common.protocol.Errors;

/**
 * Bounds what all the groups of a node take of the heap. Nothing is ever evicted, because that would lose offsets. Instead a
 * group, a client or a user may hold only a share of the room that the others leave, so whoever holds the most is
 * refused first. New groups are refused well before existing ones stop growing. Thread-safe.
 */
public final class GroupMemory {
    /** Whom a group counts against: the first client to join it or commit to it since it was loaded. */
    record Owner(String user, String clientId) {}

    /** The most that each may hold, as a fraction of its own bytes plus the free bytes. */
    private record Shares(double client, double user, double everyone) {}

    private static final Shares FOR_NEW_GROUP = new Shares(0.5, 0.75, 0.875);
    private static final Shares FOR_GROWTH = new Shares(0.75, 0.875, 1);
    private static final double SHARE_OF_GROUP = 0.5;

    private final long capacity;
    private final Limit limit;
    private final Map<Owner, Long> ofClient = new HashMap<>();
    private final Map<String, Long> ofUser = new HashMap<>();
    private long used;

    public GroupMemory(long capacity, LimitMonitor limits) {
        this.capacity = capacity;
        this.limit = limits.named("group_memory");
    }

    /** Does nothing if the group has an owner. */
    synchronized void assignOwner(Group group, ClientInfo caller) {
        if (group.owner == null) {
            group.owner = new Owner(caller.user(), caller.clientId());
            charge(group.owner, group.heldBytes);
        }
    }

    /** Throws an error that every client retries. What does not grow is never refused. */
    synchronized void requireRoom(Group group, long bytes) {
        if (bytes <= 0) {
            return;
        }
        Shares shares = group.heldBytes == 0 ? FOR_NEW_GROUP : FOR_GROWTH;
        Owner owner = group.owner;
        String holder;
        if (exceeds(group.heldBytes, bytes, SHARE_OF_GROUP)) {
            holder = "the group " + Text.quote(group.id);
        } else if (owner != null && exceeds(ofClient.getOrDefault(owner, 0L), bytes, shares.client())) {
            holder = "the client %s of %s".formatted(Text.quote(owner.clientId()), owner.user());
        } else if (owner != null && exceeds(ofUser.getOrDefault(owner.user(), 0L), bytes, shares.user())) {
            holder = owner.user();
        } else if (exceeds(used, bytes, shares.everyone())) {
            holder = "every client";
        } else {
            return;
        }
        String effect = "consumer groups take %s of %s, an eighth of the heap, so %s is refused %s"
                .formatted(
                        HumanFormat.size(used),
                        HumanFormat.size(capacity),
                        holder,
                        group.heldBytes == 0 ? "new groups" : "more members and offsets");
        limit.reached(effect);
        throw Errors.COORDINATOR_NOT_AVAILABLE.exception(effect);
    }

    private boolean exceeds(long held, long more, double share) {
        return held + more > share * (held + capacity - used);
    }

    /** Notes that a group has grown, or with a negative number shrunk. */
    synchronized void add(Group group, long bytes) {
        used += bytes;
        group.heldBytes += bytes;
        if (group.owner != null) {
            charge(group.owner, bytes);
        }
    }

    synchronized long used() {
        return used;
    }

    private void charge(Owner owner, long bytes) {
        ofClient.merge(owner, bytes, Long::sum);
        ofClient.remove(owner, 0L);
        ofUser.merge(owner.user(), bytes, Long::sum);
        ofUser.remove(owner.user(), 0L);
    }
}
