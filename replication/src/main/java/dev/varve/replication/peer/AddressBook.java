package dev.varve.replication.peer;

import dev.varve.proto.common.Endpoint;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Where other nodes may be. The settings, the metadata and what peers report can each be out of date, so none of them
 * overrules another: every address is tried, and the last one that answered comes first. It does no I/O.
 */
final class AddressBook {
    /** Anybody who may connect can report addresses, so they are limited in number and in time. */
    static final int MAX_REPORTED = 512;

    static final long REPORT_VALID_MS = 30_000;

    private final int self;
    private final List<Contact> firstContacts;

    /** Who last answered at each bare address of the settings. */
    private final Map<Contact, Integer> occupants = new HashMap<>();

    /** When each was last reported, the oldest first. */
    private final Map<Contact, Long> reported = new LinkedHashMap<>();

    private final Map<Integer, Contact> lastAnswered = new HashMap<>();
    private Map<Integer, Endpoint> registered = Map.of();

    /** Null after a change. Each heartbeat asks for it several times, which would be much of an idle node's work. */
    private @Nullable Map<Integer, List<Contact>> byNode;

    AddressBook(int self, List<Contact> firstContacts) {
        this.self = self;
        this.firstContacts = firstContacts;
    }

    void useRegistered(Map<Integer, Endpoint> addresses) {
        registered = addresses;
        byNode = null;
    }

    Map<Integer, Endpoint> registered() {
        return registered;
    }

    /** Whether the settings or the metadata name this node. */
    boolean isExpected(int nodeId) {
        return registered.containsKey(nodeId)
                || (nodeId != Contact.ANY_NODE && firstContacts.stream().anyMatch(each -> occupantOf(each) == nodeId));
    }

    void onReported(Contact contact, long nowMs) {
        if (!contact.isWellFormed()) {
            return;
        }
        reported.remove(contact);
        byNode = null;
        reported.put(contact, nowMs);
        if (reported.size() > MAX_REPORTED) {
            reported.remove(reported.keySet().iterator().next());
        }
    }

    void onAnswered(Contact contact, int nodeId) {
        if (!contact.namesNode()) {
            occupants.put(contact, nodeId);
        }
        lastAnswered.put(nodeId, contact.withNode(nodeId));
        byNode = null;
    }

    void expire(long nowMs) {
        if (reported.values().removeIf(reportedAtMs -> nowMs - reportedAtMs > REPORT_VALID_MS)) {
            byNode = null;
        }
        lastAnswered.keySet().retainAll(byNode().keySet());
    }

    /** The node that a first contact names or last led to, or else {@link Contact#ANY_NODE}. */
    int occupantOf(Contact contact) {
        return occupants.getOrDefault(contact, contact.nodeId());
    }

    /** The addresses of each other node, the likeliest first. */
    Map<Integer, List<Contact>> byNode() {
        if (byNode == null) {
            byNode = collectByNode();
        }
        return byNode;
    }

    private Map<Integer, List<Contact>> collectByNode() {
        Map<Integer, List<Contact>> all = new HashMap<>();
        Stream.of(
                        firstContacts.stream().map(contact -> contact.withNode(occupantOf(contact))),
                        registered.entrySet().stream().map(node -> Contact.of(node.getKey(), node.getValue())),
                        reported.keySet().stream())
                .flatMap(some -> some)
                .filter(contact -> contact.isWellFormed() && contact.nodeId() != self)
                .distinct()
                .forEachOrdered(contact -> {
                    List<Contact> addresses = all.computeIfAbsent(contact.nodeId(), id -> new ArrayList<>());
                    addresses.add(contact.equals(lastAnswered.get(contact.nodeId())) ? 0 : addresses.size(), contact);
                });
        return all;
    }
}
