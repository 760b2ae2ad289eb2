package dev.varve.it.groups;

import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;

/** What the members of one group have reported. Each reports a partition after it gets it, and before it gives it up. */
final class Ownership {
    final List<String> violations = new CopyOnWriteArrayList<>();
    final Set<String> read = ConcurrentHashMap.newKeySet();

    private final Map<Integer, Object> owners = new HashMap<>();
    private int assignments;

    synchronized void assigned(Object member, List<Integer> partitions) {
        for (int partition : partitions) {
            Object before = owners.put(partition, member);
            assignments++;
            if (before != null) {
                violations.add("%s got partition %d while %s had it".formatted(member, partition, before));
            }
        }
    }

    synchronized void revoked(Object member, List<Integer> partitions) {
        partitions.forEach(partition -> owners.remove(partition, member));
    }

    synchronized void ended(Object member) {
        owners.values().removeIf(member::equals);
    }

    synchronized int assignments() {
        return assignments;
    }

    /** Whether every partition has an owner, and each of these members has its share. */
    synchronized boolean isSharedEvenly(int partitions, List<?> members) {
        return owners.size() == partitions
                && members.containsAll(owners.values())
                && members.stream()
                        .allMatch(member ->
                                Collections.frequency(owners.values(), member) >= partitions / members.size());
    }
}
